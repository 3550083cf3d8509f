//! The proofs that findings have: reading one from a file, keeping it, and offering it for editing.

use std::path::Path;

use super::verifier::with_verifier;
use crate::app::open_change::OpenChange;
use crate::app::slots::PROOFS;
use crate::domain::claim::ProofFile;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::path::{RepoPath, file_name};
use crate::domain::text::decode;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Cancel;
use crate::store::Slot;
use crate::verify::{self, Proof, VerifyOptions, Watch};

/// The text of each finding's last proof file. It is kept even when an existing test is chosen in its place.
const WRITTEN_PROOFS: Slot<String> = Slot::new("written-proof");
const PROOF_LIMIT: u64 = 1_000_000;

/// Reads a proof. One inside the work tree keeps its path there.
pub fn proof_from(open: &OpenChange, file: &Path) -> Result<Proof> {
    let unreadable = |error: std::io::Error| {
        Error::input(format!("{}: {error}", file.display()))
            .hint("Give the path of a test file.")
            .caused_by(error)
    };
    let real = open
        .app
        .folder
        .join(file)
        .canonicalize()
        .map_err(unreadable)?;
    if real.metadata().map_err(unreadable)?.len() > PROOF_LIMIT {
        return Err(
            Error::input(format!("{} is larger than 1 MB", file.display()))
                .hint("A proof is one small test file."),
        );
    }
    let content = decode(&std::fs::read(&real).map_err(unreadable)?)
        .context(file.display())?
        .into_owned();
    let work_tree = open.repo.work_tree().map(Path::canonicalize).transpose()?;
    let inside = work_tree
        .and_then(|root| Some(real.strip_prefix(root).ok()?.to_string_lossy().into_owned()));
    let is_placed = inside.is_some();
    let path = inside.unwrap_or_else(|| file_name(&real.to_string_lossy()).to_lowercase());
    Ok(Proof::File {
        file: ProofFile {
            path: path.into(),
            content,
        },
        is_placed,
    })
}

/// The proof that the maintainer last gave a finding, or else the one that came with it.
pub fn proof_of(open: &OpenChange, finding: &Finding) -> Result<Option<Proof>> {
    let imported = || {
        finding.proof().map(|file| Proof::File {
            is_placed: file.path.contains('/'),
            file: file.clone(),
        })
    };
    Ok(open
        .store
        .get(&PROOFS, open.key(), finding.id.as_str())?
        .or_else(imported))
}

pub fn keep_proof(open: &OpenChange, id: &FindingId, proof: &Proof) -> Result<()> {
    if let Proof::File { file, .. } = proof {
        open.store
            .set(&WRITTEN_PROOFS, open.key(), id.as_str(), &file.content)?;
    }
    open.store.set(&PROOFS, open.key(), id.as_str(), proof)
}

/// The proof file that a finding has, or an empty one where a new one would go, and the runner that would run it.
pub fn proof_to_edit(open: &mut OpenChange, id: &FindingId) -> Result<(ProofFile, String)> {
    let finding = open.finding_set()?.find(id.as_str())?.clone();
    let (path, runner) = proof_place(open, &finding)?;
    let file = match proof_of(open, &finding)? {
        Some(Proof::File {
            file,
            is_placed: true,
        }) => file,
        Some(Proof::File { file, .. }) => ProofFile { path, ..file },
        _ => ProofFile {
            path,
            content: open
                .store
                .get(&WRITTEN_PROOFS, open.key(), id.as_str())?
                .unwrap_or_default(),
        },
    };
    Ok((file, runner))
}

/// Where a new proof for `finding` would go, and the runner that would run it.
pub fn proof_place(open: &mut OpenChange, finding: &Finding) -> Result<(RepoPath, String)> {
    let watch = Watch {
        cancel: &Cancel::new(),
        listener: &|_| {},
    };
    let place = with_verifier(open, VerifyOptions::default(), watch, |_, verifier| {
        verify::proof_place(verifier, finding.anchor.path())
    })?;
    place.ok_or_else(|| {
        Error::input("no test runner was found for this finding's file")
            .hint("`tribunal assess` lists the runners here.")
    })
}
