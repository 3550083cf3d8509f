//! The maintainer's choices for one verification.

use crate::domain::run::RunKind;

#[derive(Clone, Copy, Debug, Default)]
pub struct VerifyOptions {
    /// Run again what could be reused.
    pub again: bool,
    /// The maintainer agrees to fetch the dependencies and submodules that the change asks for.
    pub fetch: bool,
    /// Test every project, and not only those that the change can reach.
    pub every_project: bool,
    /// The result decides a push or a merge. The `pre_push` commands then replace the tests, and every failure is
    /// tried twice, so that a flaky test is not taken for a red base.
    pub is_gate_run: bool,
    pub kinds: KindSet,
}

/// The kinds of run to make. The default is all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KindSet {
    /// One bit for each kind. No bit at all means every kind.
    bits: u8,
}

impl KindSet {
    pub fn only(kinds: &[RunKind]) -> Self {
        Self {
            bits: kinds.iter().fold(0, |bits, kind| bits | 1 << *kind as u8),
        }
    }

    /// The kinds that only raise findings about the changed lines.
    pub const EVIDENCE: [RunKind; 3] = [RunKind::Coverage, RunKind::Mutants, RunKind::Behaviour];

    /// If no kind was chosen, every kind but those of [`Self::EVIDENCE`].
    pub fn or_without_evidence(self) -> Self {
        if self.bits == 0 {
            Self::only(&[
                RunKind::Tests,
                RunKind::RevertedFix,
                RunKind::Proof,
                RunKind::Check,
                RunKind::Lint,
            ])
        } else {
            self
        }
    }

    pub fn contains(self, kind: RunKind) -> bool {
        self.bits == 0 || self.bits & 1 << kind as u8 != 0
    }
}
