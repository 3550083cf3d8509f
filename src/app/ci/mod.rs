//! Reviewing in CI, where no maintainer is present.
//!
//! One job runs the change's code and writes a result (`run`). Another publishes that result as the sticky comment
//! and a status (`report`). Maintainers answer with commands (`command`). A console reads the result from the comment
//! (`take_up`), and can ask CI for a run (`request`).

mod command;
mod exchange;
mod report;
mod request;
mod result_file;
mod run;
mod sarif;
mod sticky;
pub(super) mod take_up;
mod trust;
mod workflows;

pub use self::command::handle_event;
pub use self::report::{Published, publish, republish};
pub use self::request::{ci_inputs, send_to_ci};
pub use self::result_file::{RESULT_LIMIT, read_result};
pub use self::run::{CiJob, run_unattended};
pub use self::sarif::sarif;
pub use self::workflows::write_workflows;
