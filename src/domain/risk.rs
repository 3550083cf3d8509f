//! Works out a finding's risk class.

pub use super::claim::reads_as_security;
use super::finding::Finding;
use super::pattern::pattern;
pub use super::risk_class::Risk;
use super::role::FileRole;

/// A finding's class, or `None` if nothing marks it as risky.
///
/// `by_path` is the class that the repository's own rules give its file, and `is_untested` says whether that file
/// changed with no test touched.
pub fn classify(finding: &Finding, by_path: Option<&str>, is_untested: bool) -> Option<Risk> {
    if finding.is_security() {
        return Some(Risk::Security);
    }
    if let Some(stated) = finding.stated_risk() {
        return Some(stated.clone());
    }
    if let Some(name) = by_path {
        return Some(Risk::from(name.to_owned()));
    }
    let path = finding.anchor.path().unwrap_or_default();
    let guess = guess_from_words(path, finding.title(), finding.body(), finding.scenario());
    guess.or(is_untested.then_some(Risk::UntestedBehaviour))
}

fn guess_from_words(path: &str, title: &str, body: &str, scenario: Option<&str>) -> Option<Risk> {
    let structural = pattern!(
        r"(?xi)\b(
            typo | spelling | naming | rename | formatting | whitespace | indentation | docstring | readability
            | unused | unsorted | line\ too\ long | dead\ code | duplicat\w+\ code
        )\b"
    );
    let data = pattern!(
        r"(?xi)(\b|_)(
            migrations? | schema | databases? | sql | quer(y|ies) | tables? | rows? | seriali[sz]\w+ | persist\w*
            | data\ loss | corrupt\w* | transactions? | storage
        )(\b|_)"
    );
    let configuration = pattern!(
        r"(?xi)(\b|_)(
            config\w* | settings? | toggles? | feature\ flags? | env(ironment)?\ var\w* | rout(e|es|er|ing)
            | endpoints? | middleware
        )(\b|_)"
    );
    let text = format!("{title} {body} {}", scenario.unwrap_or_default());
    let is_document = FileRole::of(path) == FileRole::Document;
    if is_document || (scenario.is_none() && structural.is_match(title)) {
        Some(Risk::Structural)
    } else if data.is_match(path) || data.is_match(&text) {
        Some(Risk::DataPath)
    } else if configuration.is_match(path) || configuration.is_match(&text) {
        Some(Risk::Configuration)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_and_the_words_suggest_a_class() {
        let cases = [
            ("README.md", "Wrong table", None, Some(Risk::Structural)),
            ("a.py", "Line too long", None, Some(Risk::Structural)),
            ("a.py", "Unused result", Some("it fails"), None),
            ("a.py", "Risk of data loss", None, Some(Risk::DataPath)),
            ("db_schema.py", "Bad setting", None, Some(Risk::DataPath)),
            (
                "a.py",
                "Env var is ignored",
                None,
                Some(Risk::Configuration),
            ),
            ("a.py", "Unstable browser", None, None),
        ];
        for (path, title, scenario, expected) in cases {
            let guess = guess_from_words(path, title, "", scenario);
            assert_eq!(guess, expected, "{title}");
        }
    }
}
