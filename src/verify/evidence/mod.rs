//! Evidence that a green suite does not give: which changed lines ran, which of them the tests do not pin, which calls
//! behave differently, and which hunk is to blame. None of it opens or closes a gate.

mod behaviour;
mod blame;
mod changed_code;
mod coverage;
mod gather;
mod hits;
mod mutants;
mod probed_code;
mod tested;

pub use self::blame::blame_regressions;
pub use self::gather::gather_evidence;
pub use self::tested::{TestedChange, TestedSuite};
