//! Review bots' comments as findings. Each bot's markup has a module of its own.

mod bot;
mod bugbot;
mod claude;
mod coderabbit;
mod codex;
mod copilot;
mod gate;
mod gemini;
mod greptile;
mod markup;
mod qodo;

use self::bot::Bot;
pub use self::markup::{readable, without_suggestion};
use super::{ImportBatch, Incoming};
use crate::domain::anchor::Anchor;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::Comment;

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

const UNKNOWN: Bot = Bot {
    name: "",
    logins: &[],
    inline: markup::plain,
    folded: |_| Vec::new(),
};

/// GitHub's own limit on a comment; anything longer did not come from there.
const COMMENT_LIMIT: usize = 4 * 65_536;

fn bot_of(comment: &Comment) -> Option<&'static Bot> {
    let login = comment.author().to_lowercase();
    let by_login = BOTS
        .into_iter()
        .find(|bot| bot.logins.iter().any(|start| login.starts_with(start)));
    // Some reviewers post through a workflow's account or a person's token, and only their markup names them.
    let by_markup = || match comment.text().trim_start() {
        text if gate::wrote(text) => Some(&gate::BOT),
        text if claude::wrote(text) && comment.is_by_bot() => Some(&claude::BOT),
        _ => None,
    };
    by_login
        .filter(|_| comment.is_by_bot())
        .or_else(by_markup)
        .or(comment.is_by_bot().then_some(&UNKNOWN))
}

/// Adds the findings in `comments`, which are oldest first, and notes each bot that did not review.
pub fn read(comments: &[Comment], reading: &mut ImportBatch) {
    for comment in comments
        .iter()
        .filter(|comment| comment.in_reply_to_id.is_none() && !comment.is_pending())
    {
        let Some(bot) = bot_of(comment).filter(|_| !comment.text().contains("<!-- tribunal:"))
        else {
            continue;
        };
        let source = if bot.name.is_empty() {
            comment.author().trim_end_matches("[bot]")
        } else {
            bot.name
        };
        let text = crate::domain::text::clip(comment.text(), COMMENT_LIMIT).replace("\r\n", "\n");
        let is_inline = comment.path.is_some();
        let raw_findings = if is_inline {
            (bot.inline)(&text).into_iter().collect()
        } else {
            (bot.folded)(&text)
        };
        let excuse = markup::excuse(&text)
            .filter(|_| !is_inline && raw_findings.is_empty() && !bot.name.is_empty());
        if excuse.is_some() || !raw_findings.is_empty() || comment.state.is_some() {
            reading.reviewers.retain(|(name, _)| name != source);
            reading
                .reviewers
                .push((source.into(), excuse.map(String::from)));
        }
        let (anchor, commit) = comment.place();
        for mut raw_finding in raw_findings {
            if is_inline {
                raw_finding.raw = Some(text.clone());
                raw_finding.thread = comment.id;
            }
            if anchor != Anchor::Change {
                raw_finding
                    .related
                    .retain(|place| !(place.path() == anchor.path() && overlaps(place, &anchor)));
                raw_finding.anchor = anchor.clone();
            }
            let within = if is_inline {
                String::new()
            } else {
                raw_finding.anchor.to_string()
            };
            raw_finding.external_id = comment.id.map(|id| format!("{source} {id} {within}"));
            raw_finding.commit = raw_finding.commit.or(commit.clone());
            let raw_finding = RawFinding {
                source: source.into(),
                url: comment.html_url.clone(),
                ..raw_finding
            };
            reading.incoming.push(Incoming {
                is_outdated: comment.is_outdated(),
                ..raw_finding.into()
            });
        }
    }
}

fn overlaps(one: &Anchor, other: &Anchor) -> bool {
    one.lines()
        .zip(other.lines())
        .is_none_or(|(a, b)| a.distance(b) == 0)
}
