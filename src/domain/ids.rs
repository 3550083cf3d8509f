//! Identifiers, and the digest that they are made from.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Defines an id that is stored as text and is cheap to clone.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            pub fn new(text: impl AsRef<str>) -> Self {
                Self(text.as_ref().into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(CommitId);
text_id!(
    /// Names the files of a commit, or files that are in no commit yet.
    TreeId
);
text_id!(
    /// Names a claim, and the finding that the claim leads.
    FindingId
);
text_id!(
    /// Names a change across pushes.
    ChangeKey
);
text_id!(
    /// A digest of some lines, which shows when their code changes.
    CodeMark
);

/// The id of anything that has files: a commit or a tree.
pub trait Treeish {
    fn hex(&self) -> &str;
}

impl Treeish for CommitId {
    fn hex(&self) -> &str {
        &self.0
    }
}

impl Treeish for TreeId {
    fn hex(&self) -> &str {
        &self.0
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId(pub [u8; 20]);

/// Sixteen hex digits that depend on each part and on where the parts divide.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let sum = hasher.finalize();
    let start = sum[..8].try_into().expect("the slice has eight bytes");
    format!("{:016x}", u64::from_be_bytes(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored ids are made from digests, so a digest must never change.
    #[test]
    fn a_digest_is_stable_and_depends_on_where_parts_divide() {
        assert_eq!(digest(["a", "b"]), "cf6ab613e3942391");
        assert_eq!(digest(["ab"]), "5dff2b3fa79721a8");
    }
}
