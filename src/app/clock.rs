//! The current time, and how to say that data is old.

use crate::domain::text::age;
use crate::error::{Error, ErrorKind};

/// In Unix seconds.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Tells the user that data from the time `read_at` is shown, because of `cause`.
pub(super) fn offline_notice(read_at: i64, cause: &Error) -> String {
    let age = age(now() - read_at);
    if cause.kind != ErrorKind::Offline {
        return format!("showing data from {age} ago: {cause}");
    }
    format!("offline, showing data from {age} ago ({})", cause.message)
}
