//! Converts between git2's object ids and the domain's typed ids.

use git2::Oid;

use crate::domain::ids::{BlobId, CommitId, TreeId, Treeish};
use crate::error::Result;

pub(super) fn tree_id(oid: Oid) -> TreeId {
    TreeId::new(oid.to_string())
}

pub(super) fn oid(id: &impl Treeish) -> Result<Oid> {
    Ok(id.hex().parse::<Oid>()?)
}

pub(super) fn commit_id(oid: Oid) -> CommitId {
    CommitId::new(oid.to_string())
}

pub(super) fn blob_oid(blob: BlobId) -> Oid {
    Oid::from_bytes(&blob.0).expect("a blob id has an object id's length")
}

pub(super) fn blob_id(oid: Oid) -> BlobId {
    BlobId(
        oid.as_bytes()
            .try_into()
            .expect("only SHA-1 repositories open"),
    )
}
