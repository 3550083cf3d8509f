//! Fixing confirmed findings in a scratch checkout, behind the gate.

mod findings;
mod gated_runs;
mod handback;
mod protected;
mod push;
mod rounds;

pub use self::findings::fix;
pub(super) use self::findings::forbids_fixes;
pub(super) use self::gated_runs::{derived_change, describe_objections, gate_runs, names_of};
pub use self::handback::{Handback, apply, make_handback};
pub use self::push::{Consent, Delivery};
pub(super) use self::push::{push_fix, push_or_hand_back};
pub use self::rounds::{FixPermissions, FixResult};
pub(super) use self::rounds::{RepairTask, repair_in_rounds};
