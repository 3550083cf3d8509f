//! Why a Ruby test failed, from its exception.

use crate::domain::role::FileRole;
use crate::verify::report::FailureKind;

const SANDBOX_ERRORS: &[&str] = &["Errno::ENETUNREACH", "Errno::EROFS"];
const MISSING_NAME_ERRORS: &[&str] = &["NameError", "NoMethodError", "LoadError"];

/// `raised_in` is the repository's file whose code raised the exception, if it is known.
pub fn failure_kind(class: &str, message: &str, raised_in: Option<&str>) -> FailureKind {
    let is_in_test = raised_in.is_some_and(|path| FileRole::of(path) == FileRole::Test);
    // A call on `nil` means that the code returned the wrong value.
    let is_call_on_nil = message.contains(" for nil");
    if SANDBOX_ERRORS.contains(&class) {
        FailureKind::Sandbox
    } else if MISSING_NAME_ERRORS.contains(&class) && is_in_test && !is_call_on_nil {
        FailureKind::MissingName
    } else {
        FailureKind::Ordinary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_the_test_itself_uses_is_missing() {
        let cases = [
            (
                "NoMethodError",
                "`add' for Calc",
                "test/a_test.rb",
                FailureKind::MissingName,
            ),
            (
                "NoMethodError",
                "`add' for Calc",
                "lib/calc.rb",
                FailureKind::Ordinary,
            ),
            (
                "NoMethodError",
                "`size' for nil",
                "test/a_test.rb",
                FailureKind::Ordinary,
            ),
            (
                "Errno::ENETUNREACH",
                "",
                "lib/calc.rb",
                FailureKind::Sandbox,
            ),
        ];
        for (class, message, path, expected) in cases {
            assert_eq!(
                failure_kind(class, message, Some(path)),
                expected,
                "{message} in {path}"
            );
        }
    }
}
