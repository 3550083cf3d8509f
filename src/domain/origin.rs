//! Who made a claim, which decides how far the claim is trusted.

use serde::{Deserialize, Serialize};

/// Every claim that is imported is `Outside`, whatever it says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Outside,
    Maintainer,
    /// Tribunal's own review.
    Review,
    /// A run that Tribunal made.
    Run(RunOrigin),
}

/// The part of a run that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunPart {
    Whole,
    /// All of the run's regressions together. The digest tells one set of regressions from another.
    Failures {
        digest: String,
    },
    /// One test, by its name.
    Test(String),
    /// Several tests that fail for one cause.
    Tests(Vec<String>),
    /// A file with missed lines, a mutant, a difference or a diagnostic, by its key.
    Observation(String),
}

impl RunPart {
    /// The tests that it names, if it names any.
    pub fn into_tests(self) -> Vec<String> {
        match self {
            Self::Test(name) => vec![name],
            Self::Tests(names) => names,
            Self::Whole | Self::Failures { .. } | Self::Observation(_) => Vec::new(),
        }
    }
}

const BEFORE_EACH_TEST: &str = "\n\u{1e}";
const BEFORE_OBSERVATION: &str = "\n\u{1f}";

/// The run that a finding came from, and the part of that run.
///
/// It is stored as one string: the subject, and then nothing, `\n\nDIGEST`, `\nTEST`, or text after one of the marks
/// above. Only this file knows that form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RunOrigin {
    subject: String,
    part: RunPart,
    stored: String,
}

impl RunOrigin {
    pub fn new(subject: &str, part: RunPart) -> Self {
        let stored = match &part {
            RunPart::Whole => subject.to_owned(),
            RunPart::Failures { digest } => format!("{subject}\n\n{digest}"),
            RunPart::Test(name) => format!("{subject}\n{name}"),
            RunPart::Tests(names) => format!(
                "{subject}{BEFORE_EACH_TEST}{}",
                names.join(BEFORE_EACH_TEST)
            ),
            RunPart::Observation(key) => format!("{subject}{BEFORE_OBSERVATION}{key}"),
        };
        Self {
            subject: subject.into(),
            part,
            stored,
        }
    }

    /// The stored form. It is the same on every machine, so it can go into an id.
    pub fn as_str(&self) -> &str {
        &self.stored
    }

    pub fn observation_key(&self) -> Option<&str> {
        match &self.part {
            RunPart::Observation(key) => Some(key),
            _ => None,
        }
    }

    /// The part that the finding is about, if the finding came from a run with this `subject`.
    pub fn part_of(&self, subject: &str) -> Option<RunPart> {
        if self.subject == subject {
            return Some(self.part.clone());
        }
        // A subject can name a command of several lines. The stored form does not show where such a subject ends.
        parse_part(self.stored.strip_prefix(subject)?)
    }
}

/// Reads the text that follows the subject in the stored form.
fn parse_part(text: &str) -> Option<RunPart> {
    if text.is_empty() {
        return Some(RunPart::Whole);
    }
    if let Some(digest) = text.strip_prefix("\n\n") {
        let digest = digest.into();
        return Some(RunPart::Failures { digest });
    }
    if let Some(names) = text.strip_prefix(BEFORE_EACH_TEST) {
        return Some(RunPart::Tests(
            names.split(BEFORE_EACH_TEST).map(String::from).collect(),
        ));
    }
    if let Some(key) = text.strip_prefix(BEFORE_OBSERVATION) {
        return Some(RunPart::Observation(key.into()));
    }
    let name = text.strip_prefix('\n')?;
    Some(RunPart::Test(name.into()))
}

impl From<String> for RunOrigin {
    fn from(stored: String) -> Self {
        let (subject, rest) = stored.split_at(stored.find('\n').unwrap_or(stored.len()));
        let part = parse_part(rest).expect("the rest is empty or starts with a line break");
        Self::new(subject, part)
    }
}

impl From<RunOrigin> for String {
    fn from(origin: RunOrigin) -> Self {
        origin.stored
    }
}

impl PartialEq for RunOrigin {
    fn eq(&self, other: &Self) -> bool {
        self.stored == other.stored
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_runs_origin_is_stored_as_one_string() {
        let failures = || RunPart::Failures {
            digest: "0f".into(),
        };
        let test = |name: &str| RunPart::Test(name.into());
        let cases = [
            ("tests: go", RunPart::Whole, "tests: go"),
            ("tests: go", failures(), "tests: go\n\n0f"),
            ("tests: go", test("a::b"), "tests: go\na::b"),
            ("tests: go", test("two\nlines"), "tests: go\ntwo\nlines"),
            ("check: a\nb", RunPart::Whole, "check: a\nb"),
            ("check: a\nb\n", failures(), "check: a\nb\n\n\n0f"),
        ];
        for (subject, part, stored) in cases {
            let written = RunOrigin::new(subject, part.clone());
            let json = serde_json::to_value(Origin::Run(written.clone())).unwrap();
            assert_eq!(json, json!({ "run": stored }));

            let read: RunOrigin = serde_json::from_value(json!(stored)).unwrap();
            assert_eq!(read, written);
            assert_eq!(read.part_of(subject), Some(part), "{stored:?}");
        }
    }

    #[test]
    fn an_origin_is_no_part_of_another_run() {
        let origin = RunOrigin::new("tests: go in api", RunPart::Whole);
        assert_eq!(origin.part_of("tests: go"), None);
        assert_eq!(origin.part_of("tests: pytest"), None);
    }
}
