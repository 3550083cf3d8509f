//! Reads the places that a bot's text points to.

use percent_encoding::percent_decode_str;
use regex::Captures;

use crate::domain::anchor::Anchor;
use crate::domain::pattern::pattern;

/// A link to some lines of a file at one commit.
pub struct Permalink {
    pub anchor: Anchor,
    pub commit: String,
}

pub fn permalinks(text: &str) -> Vec<Permalink> {
    let permalink = pattern!(
        r"(?x) /blob/ (?<commit>[0-9a-f]{7,40}) / (?<path>[^\s\#?)]+?) /?
        (?: \?[^\s\#]* )?
        \#L(?<start>\d+) (?:C\d+)? (?: -L(?<end>\d+) )?"
    );
    let mut links = Vec::new();
    for link in permalink.captures_iter(text) {
        let path = percent_decode_str(&link["path"]).decode_utf8_lossy();
        links.push(Permalink {
            anchor: anchor_from(&path, &link),
            commit: link["commit"].into(),
        });
    }
    links
}

/// The place in `path` whose lines are the groups `start` and `end` of a match. Either group may be missing.
pub fn anchor_from(path: &str, lines: &Captures<'_>) -> Anchor {
    Anchor::new(
        Some(path.trim().into()),
        line_number(lines, "start"),
        line_number(lines, "end"),
    )
}

/// A number that is too large for a line counts as missing.
fn line_number(found: &Captures<'_>, group: &str) -> Option<u32> {
    found.name(group)?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permalink_gives_a_commit_and_lines() {
        let cases = [
            ("src/a.py#L3", "src/a.py:3"),
            ("a%20b.md?plain=1#L3C2-L5", "a b.md:3-5"),
        ];
        for (end_of_link, expected) in cases {
            let links = permalinks(&format!(
                "(https://example.invalid/o/r/blob/abc1234/{end_of_link})"
            ));
            assert_eq!(links[0].commit, "abc1234");
            assert_eq!(links[0].anchor.to_string(), expected);
        }
    }
}
