//! Deciding which bot wrote each comment, and turning its text into findings.

use super::bot::Bot;
use super::{bugbot, claude, coderabbit, codex, copilot, gate, gemini, greptile, markup, qodo};
use crate::domain::anchor::Anchor;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::Comment;
use crate::domain::marker::contains_marker;
use crate::domain::text::clip;
use crate::forge::github::RestComment;
use crate::ingest::batch::{ImportBatch, IncomingFinding};

const BOTS: [&Bot; 9] = [
    &coderabbit::BOT,
    &copilot::BOT,
    &bugbot::BOT,
    &greptile::BOT,
    &gemini::BOT,
    &codex::BOT,
    &qodo::BOT,
    &claude::BOT,
    &gate::BOT,
];

/// Reads a bot that has no module. Its login is its name.
const UNKNOWN: Bot = Bot {
    name: "",
    logins: &[],
    inline: markup::plain_finding,
    findings_in_body: |_| Vec::new(),
};

/// A forge allows no comment this long, so the rest of a longer one is not read.
const COMMENT_LIMIT: usize = 4 * 65_536;

/// As [`read_comments`], for the comments in a file that was saved from GitHub's API.
pub fn read_rest_comments(comments: &[RestComment], batch: &mut ImportBatch) {
    let comments: Vec<Comment> = comments.iter().cloned().map(Comment::from).collect();
    read_comments(&comments, batch);
}

/// Adds the findings in `comments`, which are oldest first, and notes each bot that did not review.
pub fn read_comments(comments: &[Comment], batch: &mut ImportBatch) {
    for comment in comments {
        if comment.reply_to.is_some() || comment.is_pending() || contains_marker(&comment.body) {
            continue;
        }
        if let Some(bot) = bot_of(comment) {
            read_comment(bot, comment, batch);
        }
    }
}

/// `None` if a person wrote the comment.
fn bot_of(comment: &Comment) -> Option<&'static Bot> {
    let login = comment.author.to_lowercase();
    let by_login = BOTS
        .into_iter()
        .find(|bot| bot.logins.iter().any(|start| login.starts_with(start)));
    if comment.is_by_bot && by_login.is_some() {
        return by_login;
    }
    // Some reviewers post through a workflow's account or a person's token, and only their markup names them.
    let text = comment.body.trim_start();
    if gate::wrote(text) {
        Some(&gate::BOT)
    } else if !comment.is_by_bot {
        None
    } else if claude::wrote(text) {
        Some(&claude::BOT)
    } else {
        Some(&UNKNOWN)
    }
}

fn read_comment(bot: &Bot, comment: &Comment, batch: &mut ImportBatch) {
    let is_known_bot = !bot.name.is_empty();
    let source = if is_known_bot {
        bot.name
    } else {
        comment.author.trim_end_matches("[bot]")
    };
    let text = clip(&comment.body, COMMENT_LIMIT).replace("\r\n", "\n");
    let is_inline = comment.place.is_some();
    let findings = if is_inline {
        Vec::from_iter((bot.inline)(&text))
    } else {
        (bot.findings_in_body)(&text)
    };

    let why_not_reviewed = if is_known_bot && !is_inline && findings.is_empty() {
        markup::reason_for_no_review(&text).map(String::from)
    } else {
        None
    };
    // A bot's latest word on whether it reviewed replaces its earlier ones.
    if why_not_reviewed.is_some() || !findings.is_empty() || comment.state.is_some() {
        batch.reviewers.retain(|(name, _)| name != source);
        batch.reviewers.push((source.into(), why_not_reviewed));
    }

    let is_outdated = comment
        .place
        .as_ref()
        .is_some_and(|place| place.is_outdated);
    for mut finding in findings {
        if is_known_bot || finding.source.is_empty() {
            finding.source = source.into();
        }
        if is_inline {
            finding.raw = Some(text.clone());
        }
        link_to_comment(&mut finding, comment);
        batch.incoming.push(IncomingFinding {
            is_outdated,
            ..finding.into()
        });
    }
}

/// Gives a finding the place, thread, link and commit of the comment that holds it.
fn link_to_comment(finding: &mut RawFinding, comment: &Comment) {
    let anchor = comment.anchor();
    if anchor != Anchor::Change {
        finding
            .related
            .retain(|related| !overlaps(related, &anchor));
        finding.anchor = anchor;
    }
    // An inline comment holds one finding. Any other may hold several, which their places tell apart.
    let mut place_in_comment = String::new();
    if comment.place.is_some() {
        finding.thread = comment.id;
    } else {
        place_in_comment = finding.anchor.to_string();
    }
    finding.external_id = comment
        .id
        .map(|id| format!("{} {id} {place_in_comment}", finding.source));
    finding.url = comment.url.clone();
    if finding.commit.is_none() {
        finding.commit = comment.commit.as_ref().map(ToString::to_string);
    }
}

/// Whether two anchors are in one file and share a line. An anchor on a whole file covers all of its lines.
fn overlaps(one: &Anchor, other: &Anchor) -> bool {
    if one.path() != other.path() {
        return false;
    }
    match (one.lines(), other.lines()) {
        (Some(one), Some(other)) => one.distance(other) == 0,
        _ => true,
    }
}
