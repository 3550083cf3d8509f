//! Reads the text that linters and compilers print. Lines that are no complaint, such as totals, are passed over.

use regex::Captures;

use super::complaint::Complaint;
use crate::domain::claim::Severity;
use crate::domain::pattern::pattern;
use crate::domain::text::without_colours;
use crate::error::{Error, Result};
use crate::ingest::batch::ImportBatch;
use crate::ingest::file::FORMATS_HINT;

pub(in crate::ingest) fn read(text: &str, batch: &mut ImportBatch) -> Result<()> {
    // A log that was copied from a web page has no-break spaces, and a progress bar ends its lines with CR alone.
    let text = without_colours(text).replace('\u{a0}', " ");
    let mut reader = TextReader::default();
    for line in text.lines().flat_map(|line| line.split('\r')) {
        reader.read(line.trim_end());
    }
    let says_all_is_well = pattern!(
        r"(?m)^\s*(?:Success: no issues|All checks passed|(?:Found )?0 errors|Your code has been rated at 10|Finished .* target)"
    );
    if reader.complaints.is_empty() && !says_all_is_well.is_match(&text) {
        let message =
            "this is not JSON or XML, and none of its lines reads like `path:12: message`";
        return Err(Error::input(message).hint(FORMATS_HINT));
    }
    batch
        .incoming
        .extend(reader.complaints.into_iter().map(Into::into));
    Ok(())
}

#[derive(Default)]
struct TextReader<'a> {
    complaints: Vec<Complaint>,
    /// The last line that was not indented. Some layouts put a file's name or a message there, above the place.
    heading: &'a str,
    /// The file and line that shellcheck last announced.
    announced: Option<(&'a str, u32)>,
    /// The indentation of the last complaint, while a line that is indented more still continues its message.
    open_indent: Option<usize>,
    /// The lines that have followed the last complaint, for as long as none is indented or blank.
    wrapped: Option<String>,
}

impl<'a> TextReader<'a> {
    fn read(&mut self, line: &'a str) {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if let Some(complaint) = self.under_heading(line).or_else(|| workflow_command(line)) {
            self.complaints.push(complaint);
            self.open_indent = None;
        } else if is_quoted_code(line) {
            self.open_indent = None;
        } else if let Some(complaint) = on_one_line(content) {
            // tsc indents a complaint's related places.
            let is_related_place = indent > 0
                && complaint.severity.is_none()
                && self
                    .complaints
                    .last()
                    .is_some_and(|last| last.severity.is_some());
            if !is_related_place {
                self.add_or_attach(complaint);
            }
            self.open_indent = Some(indent);
            self.wrapped = Some(String::new());
            return;
        } else if self.open_indent.is_some_and(|open| indent > open)
            && let Some(last) = self.complaints.last_mut()
        {
            last.message.extend(["\n", content]);
        } else {
            self.open_indent = None;
            if let Some(found) = pattern!(r"^In (.+) line (\d{1,9}):$").captures(line) {
                let (_, [path, number]) = found.extract();
                self.announced = number.parse().ok().map(|number| (path, number));
            } else if indent == 0 && !content.is_empty() {
                self.heading = content;
                return self.join_wrapped(content);
            }
        }
        self.wrapped = None;
    }

    /// mypy can wrap a message with no indentation. Only the rule at its end shows that these lines belong to it.
    fn join_wrapped(&mut self, line: &str) {
        let (Some(wrapped), Some(last)) = (&mut self.wrapped, self.complaints.last_mut()) else {
            return;
        };
        wrapped.extend([" ", line]);
        if last.rule.is_none() && line.ends_with(']') {
            let whole = described(&format!("{}{wrapped}", last.message));
            if whole.rule.is_some() {
                last.rule = whole.rule;
                last.message = whole.message;
            }
            self.wrapped = None;
        }
    }

    /// A compiler's note with no rule of its own explains the complaint before it.
    fn add_or_attach(&mut self, complaint: Complaint) {
        let is_bare_note = complaint.severity == Some(Severity::Note) && complaint.rule.is_none();
        match self.complaints.last_mut() {
            Some(last)
                if is_bare_note && last.path == complaint.path && last.line == complaint.line =>
            {
                last.message.extend(["\n", &complaint.message]);
            }
            _ => self.complaints.push(complaint),
        }
    }

    /// The layouts of rustc and ruff, of ESLint, and of shellcheck.
    fn under_heading(&mut self, line: &str) -> Option<Complaint> {
        let arrow =
            pattern!(r"^ *--> (?<path>.+?)(?::cell (?<cell>\d+))?:(?<line>\d+):(?<column>\d+)$");
        let row = pattern!(
            r"^ +(?<line>\d+):(?<column>\d+) +(?<level>error|warning) +(?<message>.+?)(?:  +(?<rule>[\w@/-]+))?$"
        );
        let caret = pattern!(
            r"^(?<indent> *)\^-*\^? (?<rule>SC\d+)(?: \((?<level>\w+)\))?: (?<message>.+)"
        );
        let stated = |found: &Captures<'_>| Complaint {
            severity: found
                .name("level")
                .and_then(|level| Severity::from_word(level.as_str())),
            rule: found.name("rule").map(|rule| rule.as_str().into()),
            message: found["message"].into(),
            ..Complaint::default()
        };
        if let Some(found) = arrow.captures(line) {
            // A further arrow, under a note or a help, belongs to the same complaint.
            let heading = std::mem::take(&mut self.heading);
            let is_aside = heading.is_empty() || pattern!(r"^(?:note|help):").is_match(heading);
            (!is_aside).then(|| Complaint {
                path: Some(found["path"].into()),
                line: number(&found, "line"),
                column: number(&found, "column"),
                cell: number(&found, "cell"),
                ..described(heading)
            })
        } else if let Some(found) = row.captures(line) {
            Some(Complaint {
                tool: Some("eslint"),
                path: Some(self.heading.into()),
                line: number(&found, "line"),
                column: number(&found, "column"),
                ..stated(&found)
            })
        } else {
            let found = caret.captures(line)?;
            let (path, line) = self.announced?;
            Some(Complaint {
                path: Some(path.into()),
                line: Some(line),
                column: Some(found["indent"].len() as u32 + 1),
                ..stated(&found)
            })
        }
    }
}

/// `path:12:3: message`, or `path(12,3): message`.
fn on_one_line(content: &str) -> Option<Complaint> {
    let found = pattern!(
            r"(?x)^ (?: vet:\x20 | \[(?<level>ERROR|WARN|WARNING|INFO)\]\x20 )?
            (?<path> (?:[A-Za-z]:[\\/])? [^\s:()'\x22`\[][^:'\x22`\t]*? )
            (?: (?: :cell\x20(?<cell>\d+) )? :(?<line>\d+) (?: :(?<column>\d+) )? (?: :\d+:\d+ )? (?: :\s | \x20-\x20 )
              | \( (?<line_in_brackets>\d+) (?: ,(?<column_in_brackets>\d+) )? \) \x20?:\s )
            \s* (?<rest>\S.*)"
        )
        .captures(content)?;
    // A time of day or a host's port looks much the same.
    let path = &found["path"];
    let is_named_like_a_file = path.contains(['.', '/']) || !path.contains(' ');
    if !is_named_like_a_file
        || !path.contains(char::is_alphabetic)
        || pattern!(r"\d{4}-\d\d-\d\d[T ]\d\d$").is_match(path)
    {
        return None;
    }
    let described = described(&found["rest"]);
    Some(Complaint {
        path: Some(path.into()),
        line: number(&found, "line").or(number(&found, "line_in_brackets")),
        column: number(&found, "column").or(number(&found, "column_in_brackets")),
        cell: number(&found, "cell"),
        severity: described
            .severity
            .or_else(|| Severity::from_word(found.name("level")?.as_str())),
        ..described
    })
}

fn number(found: &Captures<'_>, name: &str) -> Option<u32> {
    found.name(name)?.as_str().parse().ok()
}

/// A line of the source in a margin, the marks under one, or a further place of the complaint above.
fn is_quoted_code(line: &str) -> bool {
    pattern!(r"^ *(?:\d* *[|│]|\d+ [-+~] |[\^~]+ *$|(?:-->|:::) )").is_match(line)
}

/// Takes the severity and the rule out of the words that follow a place.
fn described(words: &str) -> Complaint {
    // Every part is optional, so this matches any text.
    let start = pattern!(
        r"(?x)^
        (?: (?i: (?:fatal\x20)? (?<level>error|warning|note|info|information|hint|style) )
            (?: \[(?<in_brackets>[^\]\s]+)\] | \x20(?<after_level>[A-Z]+\d+) )? :\s+ )?
        (?: (?<code>[A-Z]{1,5}\d{3,5}) :? \x20 | \[(?<bracketed_code>[A-Z]{1,5}\d{3,5})\]\x20
          | (?:[RCWEF]:\x20 (?:\[Correctable\]\x20)?)? (?<name>[a-z]+(?:-[a-z]+)+ | [A-Z]\w+(?:/\w+)+) :\x20 )?
        (?: \[\*\]\x20 )?"
    );
    let end = pattern!(
        r"\s+(?:\[(?<square>[A-Za-z-][\w:/.=@-]*)\]|\((?<round>[a-z]+(?:-[a-z]+)+|report[A-Z]\w+)\))$"
    );
    let Some(start) = start
        .captures(words)
        .filter(|start| start[0].len() < words.len())
    else {
        return Complaint {
            message: words.into(),
            ..Complaint::default()
        };
    };
    let mut message = &words[start[0].len()..];
    let mut rule = [
        "in_brackets",
        "after_level",
        "code",
        "bracketed_code",
        "name",
    ]
    .into_iter()
    .find_map(|name| start.name(name));
    // pylint gives a code first and a name last, and its JSON goes by the name.
    if let Some(end) = end.captures(message)
        && (rule.is_none() || end.name("round").is_some())
    {
        rule = end.name("square").or(end.name("round"));
        message = &message[..message.len() - end[0].len()];
    }
    Complaint {
        severity: start
            .name("level")
            .and_then(|level| Severity::from_word(level.as_str())),
        rule: rule.map(|rule| rule.as_str().into()),
        message: message.into(),
        ..Complaint::default()
    }
}

/// `::error file=a.js,line=2,title=rule::message`, as tools print it for GitHub Actions.
fn workflow_command(line: &str) -> Option<Complaint> {
    let found = pattern!(r"^::(?<level>error|warning|notice) (?<properties>.*?)::(?<message>.+)")
        .captures(line)?;
    let unescaped = |text: &str| {
        percent_encoding::percent_decode_str(text)
            .decode_utf8_lossy()
            .into_owned()
    };
    let property = |name: &str| {
        let mut pairs = found["properties"]
            .split(',')
            .filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| unescaped(value))
    };
    let number = |name: &str| property(name)?.parse().ok();
    // ruff repeats the place and the rule in the message, and has its own name in the title.
    let message = unescaped(&found["message"]);
    let title = property("title");
    let inner = on_one_line(message.lines().next()?).filter(|inner| inner.rule.is_some());
    Some(Complaint {
        tool: title
            .as_ref()
            .is_some_and(|title| title.to_lowercase().starts_with("ruff ("))
            .then_some("ruff"),
        path: property("file"),
        line: number("line"),
        column: number("col"),
        end_line: number("endLine"),
        severity: Severity::from_word(&found["level"]),
        ..inner.unwrap_or(Complaint {
            rule: title,
            message,
            ..Complaint::default()
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn summaries(text: &str) -> Vec<String> {
        let mut batch = ImportBatch::default();
        read(text, &mut batch).unwrap();
        let findings = batch
            .incoming
            .into_iter()
            .map(|incoming| incoming.raw_finding);
        findings
            .map(|f| {
                format!(
                    "{} {} {} {}|{}",
                    f.anchor,
                    f.severity,
                    f.rule.unwrap_or_default(),
                    f.title,
                    f.body
                )
            })
            .collect()
    }

    #[test]
    fn no_break_spaces_and_bare_carriage_returns_lose_no_complaint() {
        assert_eq!(
            summaries("a.py:1:8:\u{a0}F401\u{a0}unused\rb.py:3:5: E225 no space"),
            [
                "a.py:1 warning F401 unused|",
                "b.py:3 warning E225 no space|"
            ]
        );
    }

    #[test]
    fn each_layout_gives_its_place_severity_rule_and_message() {
        let cases = [
            (
                "a.sh:2:1: warning: cd can fail",
                "a.sh:2 warning  cd can fail|",
            ),
            (
                "C:\\src\\my app\\a.c:7: error: no type [-Werror=implicit]",
                "C:\\src\\my app\\a.c:7 error -Werror=implicit no type|",
            ),
            (
                "app/(shop)/[id].ts(3,3): error TS2345: Wrong.\n  Because.",
                "app/(shop)/[id].ts:3 error TS2345 Wrong.|Because.",
            ),
            (
                "a.py:1:0: W0611: Unused import os (unused-import)",
                "a.py:1 warning unused-import Unused import os|",
            ),
            (
                "a.py:3: error: Bad  [misc]\na.py:3: note: Try this",
                "a.py:3 error misc Bad|Try this",
            ),
            (
                "  /w/a.py:5:8 - error: Too many (reportCallIssue)",
                "/w/a.py:5 error reportCallIssue Too many|",
            ),
            (
                "# g\nvet: ./g.go:4:11: undefined: x",
                "./g.go:4 warning  undefined: x|",
            ),
            (
                "[WARN] A.java:9:5: Unused. [UnusedImports]",
                "A.java:9 warning UnusedImports Unused.|",
            ),
            (
                "error[E0308]: mismatch\n --> a.rs:2:6\n  |\n2 | b.rs:1: x\nnote: here\n --> b.rs:1:1",
                "a.rs:2 error E0308 mismatch|",
            ),
            (
                "::notice file=a%2Cb.js,line=2,title=x::one%0Atwo",
                "a,b.js:2 note x one|two",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(summaries(text), [expected], "{text}");
        }
    }

    #[test]
    fn a_log_is_not_taken_for_complaints() {
        for text in [
            "12:30:01: started",
            "2027-01-08 12:30:01: started",
            "listening on port:80: ok",
        ] {
            assert!(read(text, &mut ImportBatch::default()).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::fuzzing::seeded())]

        #[test]
        fn every_complaint_has_a_title(text in r"(a\.py|:|[0-9]{1,11}| |\n|error|-->|\[x\]|é|\^-- SC1|E101|\(|\)){0,24}") {
            let mut batch = ImportBatch::default();
            if read(&text, &mut batch).is_ok() {
                prop_assert!(batch.incoming.iter().all(|incoming| !incoming.raw_finding.title.is_empty()));
            }
        }
    }
}
