//! `ci command`: acting on a maintainer's `/tribunal` comment or `tribunal-` label.

use super::trust::reason_to_distrust;
use url::Url;

use super::report::StickyPublisher;
use crate::app::application::App;
use crate::domain::ids::CommitId;
use crate::domain::target::Target;
use crate::domain::text::clip;
use crate::domain::unattended::{NO_FIX_LABEL, Override, OverrideKind};
use crate::error::Result;
use crate::forge::{CiEvent, ci_job};
use crate::render::sticky::explanation;

const COMMENT_PREFIX: &str = "/tribunal ";
const LABEL_PREFIX: &str = "tribunal-";
const SHORTEST_COMMIT: usize = 7;
const SHORTEST_FINDING_ID: usize = 4;
const REASON_LIMIT: usize = 300;
const NO_COMMAND: &str = "This event has no command for Tribunal.";
const USAGE: &str = "Nothing changed. The commands are `skip REASON`, `bypass INCIDENT-LINK`, `rerun` and `explain ID`.";

/// What a comment asks for.
#[derive(Debug, PartialEq)]
enum CommentCommand<'a> {
    Override {
        kind: OverrideKind,
        /// The start of the commit id that the maintainer named, if they named one.
        commit: Option<&'a str>,
        reason: &'a str,
    },
    /// With the start of a finding's id.
    Explain(&'a str),
    Unknown,
}

/// Acts on the comment or label that started this job, and says what it did.
pub fn handle_event(app: &App) -> Result<String> {
    match ci_job::event()? {
        CiEvent::Commented {
            repo,
            number,
            by,
            comment_id,
            body,
        } => {
            let Some(command) = parse_comment(&body) else {
                return Ok(NO_COMMAND.into());
            };
            let target = Target::Pull {
                host: None,
                repo,
                number,
            };
            as_maintainer(app, &target, &by, |publisher| {
                handle_comment(publisher, command, &by, format!("comment-{comment_id}"))
            })
        }
        CiEvent::Labelled {
            repo,
            number,
            by,
            label,
            head,
            run_id,
        } => {
            let label = label.to_lowercase();
            if !label.starts_with(LABEL_PREFIX) {
                return Ok(NO_COMMAND.into());
            }
            let target = Target::Pull {
                host: None,
                repo,
                number,
            };
            as_maintainer(app, &target, &by, |publisher| {
                handle_label(publisher, &label, &by, head, run_id)
            })
        }
        CiEvent::Other => Ok(NO_COMMAND.into()),
    }
}

/// Calls `act` only if the user `by` has write access.
fn as_maintainer(
    app: &App,
    target: &Target,
    by: &str,
    act: impl FnOnce(&mut StickyPublisher) -> Result<String>,
) -> Result<String> {
    let mut publisher = StickyPublisher::open(app, target)?;
    if by.is_empty() || !publisher.forge.can_write(&publisher.facts.pull.repo, by)? {
        return Ok(format!("{by} has no write access, so nothing changed."));
    }
    act(&mut publisher)
}

/// `None` if the comment is not addressed to Tribunal.
fn parse_comment(body: &str) -> Option<CommentCommand<'_>> {
    let first_line = body.trim_start().lines().next()?;
    let (prefix, words) = first_line.split_at_checked(COMMENT_PREFIX.len())?;
    if !prefix.eq_ignore_ascii_case(COMMENT_PREFIX) {
        return None;
    }
    let (verb, arguments) = split_first_word(words);
    let (commit, reason) = match split_first_word(arguments) {
        (word, rest) if looks_like_commit(word) => (Some(word), rest),
        _ => (None, arguments),
    };
    let kind = match verb.to_lowercase().as_str() {
        "skip" if !reason.is_empty() => OverrideKind::Skip,
        "bypass" if reason.split_whitespace().any(is_web_link) => OverrideKind::Bypass,
        "rerun" => OverrideKind::Rerun,
        "explain" => return Some(CommentCommand::Explain(arguments)),
        _ => return Some(CommentCommand::Unknown),
    };
    Some(CommentCommand::Override {
        kind,
        commit,
        reason,
    })
}

fn split_first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

fn looks_like_commit(word: &str) -> bool {
    word.len() >= SHORTEST_COMMIT && word.chars().all(|c| c.is_ascii_hexdigit())
}

fn is_web_link(word: &str) -> bool {
    Url::parse(word.trim_matches(['<', '>'])).is_ok_and(|url| url.scheme().starts_with("http"))
}

/// `event` identifies the comment.
fn handle_comment(
    publisher: &mut StickyPublisher,
    command: CommentCommand<'_>,
    by: &str,
    event: String,
) -> Result<String> {
    let head = publisher.facts.head.clone();
    let answer = match command {
        CommentCommand::Unknown => USAGE.into(),
        CommentCommand::Explain(id) => explain(publisher, id),
        CommentCommand::Override {
            kind,
            commit,
            reason,
        } => {
            // The head may have moved while this job was starting, and a gate must not open for unseen code.
            let means_this_head = match commit {
                Some(commit) => head.as_str().starts_with(commit),
                None => publisher.sticky.result_for(&head).is_some(),
            };
            if means_this_head || kind == OverrideKind::Rerun || is_recorded(publisher, &event) {
                let reason = if reason.is_empty() {
                    "no reason given"
                } else {
                    reason
                };
                let why = clip(reason, REASON_LIMIT).into();
                return record(
                    publisher,
                    Override {
                        kind,
                        head,
                        by: by.into(),
                        why,
                        event,
                    },
                );
            }
            format!(
                "Nothing changed, since the head may not be the one you meant. Name it: `{kind} {} …`.",
                head.short()
            )
        }
    };
    publisher.answer(&event, &answer)?;
    Ok("Answered.".into())
}

/// `head` is the commit that the pull request had when it was labelled.
fn handle_label(
    publisher: &mut StickyPublisher,
    label: &str,
    by: &str,
    head: CommitId,
    run_id: Option<u64>,
) -> Result<String> {
    let kind = match label {
        "tribunal-skip" => OverrideKind::Skip,
        "tribunal-rerun" => OverrideKind::Rerun,
        NO_FIX_LABEL => OverrideKind::NoFix,
        _ => return Ok(format!("The label {label} gives no order.")),
    };
    if let Some(reason) = reason_to_distrust(&*publisher.forge, &publisher.facts.pull)? {
        return Ok(format!(
            "The label does not count, since {reason}. Use a `/tribunal` comment."
        ));
    }
    let given = Override {
        kind,
        event: run_id.map_or_else(|| format!("{label}-{head}"), |id| format!("run-{id}")),
        head,
        by: by.into(),
        why: format!("the label {label}"),
    };
    record(publisher, given)
}

fn is_recorded(publisher: &StickyPublisher, event: &str) -> bool {
    publisher
        .sticky
        .overrides
        .iter()
        .any(|given| given.event == event)
}

/// Carries an override out, and publishes it. An event that is replayed counts once.
fn record(publisher: &mut StickyPublisher, given: Override) -> Result<String> {
    if is_recorded(publisher, &given.event) {
        return Ok("This was recorded already.".into());
    }
    if given.kind == OverrideKind::Rerun {
        publisher.start_verify()?;
    }
    let recorded = format!("Recorded {} by {}", given.kind, given.by);
    publisher.sticky.overrides.push(given);
    Ok(format!("{recorded}; the gate is {}.", publisher.publish()?))
}

fn explain(publisher: &StickyPublisher, typed_id: &str) -> String {
    let id = typed_id.trim_matches('`').to_lowercase();
    if id.len() >= SHORTEST_FINDING_ID
        && let Some(result) = publisher.sticky.result_for(&publisher.facts.head)
        && let Some(finding) = result
            .findings
            .iter()
            .find(|finding| finding.id.as_str().starts_with(&id))
    {
        return explanation(result, finding);
    }
    "The result for this commit has no such finding.".into()
}

#[cfg(test)]
mod tests {
    use super::CommentCommand::{Explain, Unknown};
    use super::OverrideKind::{Bypass, Rerun, Skip};
    use super::*;

    #[test]
    fn a_comment_is_read_by_its_first_line() {
        let given = |kind, commit, reason| {
            Some(CommentCommand::Override {
                kind,
                commit,
                reason,
            })
        };
        let cases = [
            ("/tribunal skip urgent\nmore", given(Skip, None, "urgent")),
            (
                " /Tribunal SKIP abc1234 old",
                given(Skip, Some("abc1234"), "old"),
            ),
            ("/tribunal skip abc1234", Some(Unknown)),
            (
                "/tribunal bypass <https://x.test>",
                given(Bypass, None, "<https://x.test>"),
            ),
            ("/tribunal bypass no link", Some(Unknown)),
            ("/tribunal rerun", given(Rerun, None, "")),
            ("/tribunal explain abc1234", Some(Explain("abc1234"))),
            ("see\n/tribunal rerun", None),
            ("/tribunalé", None),
        ];
        for (body, expected) in cases {
            assert_eq!(parse_comment(body), expected, "{body}");
        }
    }
}
