//! A marker is the hidden line that ends whatever Tribunal posts, so that Tribunal can find the post again.

const MARKER_START: &str = "<!-- tribunal:";
const MARKER_END: &str = " -->";

/// The most characters that a post may have before its markers. GitHub refuses more than 65,536 in all.
pub const BODY_LIMIT: usize = 64_500;

/// What a marker ends. Each marker also has a key, which tells it from others of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Marker {
    Review,
    /// An inline comment. The key is its finding's id.
    Finding,
    /// The key lists a review's decisions.
    Decided,
    Reply,
    Issue,
    Evidence,
    /// The issue about a flaky test.
    Flaky,
    /// The sticky comment. The key is its data.
    Ci,
    /// The reply to a `/tribunal` command.
    Answer,
}

impl Marker {
    pub fn line(self, key: &str) -> String {
        format!("{MARKER_START}{self}:{key}{MARKER_END}")
    }

    /// The key, if `body` ends with this kind of marker. A marker anywhere else is quoted text.
    pub fn key_in(self, body: &str) -> Option<&str> {
        let inside = last_line(body)
            .strip_prefix(MARKER_START)?
            .strip_suffix(MARKER_END)?;
        let (kind, key) = inside.split_once(':')?;
        (kind == self.to_string()).then_some(key)
    }
}

/// The last line that is not blank. In Tribunal's posts, that is the marker.
pub fn last_line(body: &str) -> &str {
    body.trim_end().lines().next_back().unwrap_or_default()
}

/// `body` without the lines that are markers.
pub fn without_markers(body: &str) -> String {
    body.split_inclusive('\n')
        .filter(|line| !line.starts_with(MARKER_START))
        .collect()
}

/// Whether `body` has a marker anywhere, and so was written by Tribunal or quotes it.
pub fn contains_marker(body: &str) -> bool {
    body.contains(MARKER_START)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_marker_on_the_last_line_counts() {
        let cases = [
            ("text\n<!-- tribunal:review:a:b -->\n\n", Some("a:b")),
            ("<!-- tribunal:review:a -->\ntext", None),
            ("> <!-- tribunal:review:a -->", None),
            ("<!-- tribunal:reply:a -->", None),
            ("", None),
        ];
        for (body, expected) in cases {
            assert_eq!(Marker::Review.key_in(body), expected, "{body}");
        }
        assert_eq!(Marker::Ci.line("x"), "<!-- tribunal:ci:x -->");
    }
}
