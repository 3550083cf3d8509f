//! The sticky comment, the commit status, and maintainers' overrides. Nothing here fetches or runs a change's code.

use serde_json::json;

use super::{VERIFY_WORKFLOW, event, find_sticky};
use crate::app::App;
use crate::app::open;
use crate::app::post::{SentWrite, WriteJournal};
use crate::domain::defuse;
use crate::domain::ids::CommitId;
use crate::domain::review::{marked, marker, run_item};
use crate::domain::target::{RepoName, Target};
use crate::domain::text::{clip, one_line};
use crate::domain::unattended::{
    CiResult, CiStatus, Decided, NO_FIX_LABEL, Override, OverrideKind, StickyComment, decisions_in,
};
use crate::error::{Error, Result};
use crate::forge::{CommitStatus, Github, PullFacts};
use crate::store::Store;

/// A pull request, and what Tribunal has said on it so far.
struct StickyPublisher {
    github: std::sync::Arc<Github>,
    store: Store,
    facts: PullFacts,
    sticky: StickyComment,
    /// The sticky comment's id and text, if it is the viewer's to edit.
    comment: Option<(u64, String)>,
    _alone: std::fs::File,
}

fn publisher(app: &App, target: &Target) -> Result<StickyPublisher> {
    let located = open::locate(app, target)?;
    if let Some(here) = crate::config::variable("GITHUB_REPOSITORY")
        .and_then(|name| RepoName::parse(&name))
        .filter(|here| !here.is(&located.repo))
    {
        return Err(Error::input(format!(
            "the result is for {}, and this workflow is {here}'s",
            located.repo
        )));
    }
    let (github, store) = (app.github(&located.host)?, app.store()?);
    let _alone = store.lock(&format!("sticky {target}"))?;
    let facts = github.pull(&located.repo, located.number)?;
    let comments = github.issue_comments(&facts.pull.repo, facts.pull.number)?;
    let viewer = github.viewer()?;
    let own = comments
        .iter()
        .rfind(|comment| comment.is_by(viewer) && marked(comment.text(), "ci").is_some());
    let sticky = find_sticky(&github, &facts.pull, &comments)
        .map(|(_, sticky)| sticky)
        .unwrap_or_default();
    Ok(StickyPublisher {
        comment: own.and_then(|own| Some((own.id?, own.text().into()))),
        github,
        store,
        facts,
        sticky,
        _alone,
    })
}

/// Publishes a result. `None` if it is for a head that the pull request has left, which changes nothing.
pub fn publish(app: &App, mut record: CiResult) -> Result<Option<CiStatus>> {
    let mut publisher = publisher(app, &record.target.parse()?)?;
    if record.head != publisher.facts.head {
        return Ok(None);
    }
    if publisher.facts.pull.is_public {
        record.withhold_security();
    }
    publisher
        .sticky
        .record
        .take()
        .into_iter()
        .for_each(|earlier| record.absorb(earlier));
    publisher.sticky.record = Some(record);
    publisher.publish().map(Some)
}

/// Acts on the comment, label or review that started this workflow run, and says what it did.
pub fn handle_event(app: &App) -> Result<String> {
    let event = event()?;
    let text = |pointer: &str| {
        event
            .pointer(pointer)
            .and_then(|value| value.as_str())
            .unwrap_or_default()
    };
    let (label, said) = (
        text("/label/name").to_lowercase(),
        text("/comment/body")
            .trim_start()
            .lines()
            .next()
            .unwrap_or_default(),
    );
    let words = match text("/action") {
        "created" if event["issue"]["pull_request"].is_object() => said
            .get(..10)
            .filter(|start| start.eq_ignore_ascii_case("/tribunal "))
            .map(|_| said[10..].trim().to_owned()),
        "labeled" => label
            .strip_prefix("tribunal-")
            .map(|order| format!("{order} the label {label}")),
        "" => {
            return Err(Error::input("there is no event to act on")
                .hint("This runs in a workflow, which sets GITHUB_EVENT_PATH."));
        }
        _ => None,
    };
    let number = event["issue"]["number"]
        .as_u64()
        .or(event["pull_request"]["number"].as_u64());
    let Some((words, number)) = words.zip(number) else {
        return Ok("This event has no command for Tribunal.".into());
    };
    let mut publisher = publisher(
        app,
        &Target::Pull {
            host: None,
            repo: RepoName::parse(text("/repository/full_name")),
            number,
        },
    )?;
    let by = if label.is_empty() {
        text("/comment/user/login")
    } else {
        text("/sender/login")
    };
    if by.is_empty() || !publisher.github.can_write(&publisher.facts.pull.repo, by)? {
        return Ok(format!("{by} has no write access, so nothing changed."));
    }
    let head = if label.is_empty() {
        publisher.facts.head.clone()
    } else {
        CommitId::new(text("/pull_request/head/sha"))
    };
    let event = if label.is_empty() {
        format!("comment-{}", event["comment"]["id"])
    } else {
        format!("{label}-{head}")
    };
    let (verb, why) = words
        .split_once(char::is_whitespace)
        .map_or((words.as_str(), ""), |(verb, why)| (verb, why.trim()));
    let named = why
        .split_whitespace()
        .next()
        .filter(|word| word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit()));
    let named = named.filter(|_| !verb.eq_ignore_ascii_case("explain"));
    let why = why[named.map_or(0, str::len)..].trim_start();
    let order = match verb.to_lowercase().as_str() {
            "skip" if !why.is_empty() => OverrideKind::Skip,
            "bypass"
                if why.split_whitespace().any(|word| {
                    url::Url::parse(word.trim_matches(['<', '>'])).is_ok_and(|url| url.scheme().starts_with("http"))
                }) =>
            {
                OverrideKind::Bypass
            }
            "rerun" => OverrideKind::Rerun,
            _ if label == NO_FIX_LABEL => OverrideKind::NoFix,
            _ if !label.is_empty() => return Ok(format!("The label {label} gives no order.")),
            "explain" => return publisher.answer(&event, &publisher.explanation(why)),
            _ => return publisher.answer(
                &event,
                "Nothing changed. The commands are `skip REASON`, `bypass INCIDENT-LINK`, `rerun` and `explain ID`.",
            ),
        };
    if publisher
        .sticky
        .overrides
        .iter()
        .any(|given| given.event == event)
    {
        return Ok("This was recorded already.".into());
    }
    // A comment names no commit, and the head may have moved while its job was starting.
    let is_seen = match named {
        Some(commit) => head.as_str().starts_with(commit),
        None => publisher
            .sticky
            .record
            .as_ref()
            .is_some_and(|record| record.head == head),
    };
    if label.is_empty() && matches!(order, OverrideKind::Skip | OverrideKind::Bypass) && !is_seen {
        let short = head.short();
        let advice = format!(
            "Nothing changed, since the head may not be the one you meant. Name it: `{order} {short} …`."
        );
        return publisher.answer(&event, &advice);
    }
    if order == OverrideKind::Rerun {
        publisher.github.dispatch(
            &publisher.facts.pull.repo,
            VERIFY_WORKFLOW,
            &json!({ "pull": number.to_string() }),
        )?;
    }
    publisher.sticky.overrides.push(Override {
        order,
        head,
        by: by.into(),
        why: clip(
            if why.is_empty() {
                "no reason given"
            } else {
                why
            },
            300,
        )
        .into(),
        event,
    });
    Ok(format!(
        "Recorded {order} by {by}; the gate is {}.",
        publisher.publish()?
    ))
}

/// Writes the comment and the status again, as after a maintainer's review.
pub fn republish(app: &App, target: &Target) -> Result<Option<CiStatus>> {
    Some(publisher(app, target)?)
        .filter(|publisher| publisher.comment.is_some())
        .map(|publisher| publisher.publish())
        .transpose()
}

impl StickyPublisher {
    fn decided(&self) -> Result<Decided> {
        let pull = &self.facts.pull;
        let reviews = self.github.reviews(pull)?;
        let mut decided = Decided::new();
        for review in reviews.iter().filter(|review| {
            !review.is_pending()
                && review.state.as_deref() != Some("DISMISSED")
                && decisions_in(review.text()).next().is_some()
        }) {
            if self.github.can_write(&pull.repo, review.author())? {
                // A drop outlives a push. What was upheld may have been mended by one.
                let is_current = review.commit_id.as_deref() == Some(self.facts.head.as_str());
                for (finding, is_upheld) in decisions_in(review.text()) {
                    if is_upheld && !is_current {
                        decided.remove(&finding)
                    } else {
                        decided.insert(finding, is_upheld)
                    };
                }
            }
        }
        Ok(decided)
    }

    fn post_once(
        &self,
        kind: &'static str,
        name: &str,
        body: &str,
        is_it: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (github, pull) = (&self.github, &self.facts.pull);
        let viewer = github.viewer()?;
        let look = || {
            Ok(github
                .issue_comments(&pull.repo, pull.number)?
                .into_iter()
                .find(|comment| comment.is_by(viewer) && is_it(comment.text()))
                .map(SentWrite::from))
        };
        WriteJournal {
            store: &self.store,
            scope: &pull.url,
        }
        .once((kind, name), look, || {
            github
                .comment(&pull.repo, pull.number, body)
                .map(SentWrite::from)
        })
        .map(drop)
    }

    fn publish(&self) -> Result<CiStatus> {
        let (PullFacts { pull, head, .. }, decided) = (&self.facts, self.decided()?);
        let (gate, body) = (
            self.sticky.gate(head, &decided),
            self.sticky.comment(head, &decided),
        );
        match &self.comment {
            Some((_, before)) if *before == body => {}
            Some((id, _)) => drop(self.github.edit_comment(&pull.repo, *id, &body)?),
            None => self.post_once("comment", &format!("sticky {head}"), &body, |text| {
                marked(text, "ci").is_some()
            })?,
        }
        let given = self
            .sticky
            .overrides
            .iter()
            .rfind(|given| given.head == *head)
            .map(|given| format!("{gate} by {}: {}", given.by, given.why))
            .unwrap_or_default();
        let (state, description) = match gate {
            CiStatus::Clear => ("success", "No regression and no reproduced error"),
            CiStatus::Untested => ("success", "It touches no tests, so none ran"),
            CiStatus::Skipped | CiStatus::Bypassed => ("success", given.as_str()),
            CiStatus::Blocked => ("failure", "A regression or a blocking finding"),
            CiStatus::Incomplete => ("error", "The review could not finish"),
            CiStatus::Waiting => ("pending", "Waiting for a result"),
        };
        self.github.set_status(
            &pull.repo,
            head,
            &CommitStatus {
                context: "tribunal",
                state,
                description: clip(
                    &one_line(description).replace(|c: char| !c.is_ascii(), "?"),
                    130,
                )
                .into(),
            },
        )?;
        Ok(gate)
    }

    fn explanation(&self, id: &str) -> String {
        let (id, record) = (
            id.trim_matches('`').to_lowercase(),
            self.sticky
                .record
                .as_ref()
                .filter(|record| record.head == self.facts.head),
        );
        let Some((record, finding)) = record.and_then(|record| {
            Some((
                record,
                record
                    .findings
                    .iter()
                    .find(|finding| id.len() >= 4 && finding.id.as_str().starts_with(&id))?,
            ))
        }) else {
            return "The result for this commit has no such finding.".into();
        };
        let raw_finding = &finding.raw_finding;
        let parts = [
            Some(raw_finding.body.clone()),
            raw_finding
                .scenario
                .as_ref()
                .map(|scenario| format!("Scenario: {scenario}")),
            finding
                .below_floor
                .as_ref()
                .map(|why| format!("Below the floor: {why}")),
            Some(format!("Source: {}", raw_finding.source)),
        ];
        let about = |run: &&crate::domain::run::Run| {
            run.finding.as_ref() == Some(&finding.id) || run.is_behind(&raw_finding.origin)
        };
        let runs = record
            .runs
            .iter()
            .filter(about)
            .take(2)
            .map(|run| defuse::own(&clip(&run_item(run, true), 6_000)));
        [finding.line()]
            .into_iter()
            .chain(
                parts
                    .into_iter()
                    .flatten()
                    .filter(|part| !part.is_empty())
                    .map(|part| defuse::foreign(&clip(&part, 6_000))),
            )
            .chain(runs)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn answer(&self, event: &str, text: &str) -> Result<String> {
        self.post_once(
            "answer",
            event,
            &format!(
                "{text}\n\n_Written by a machine._\n\n{}",
                marker("answer", event)
            ),
            |posted| marked(posted, "answer") == Some(event),
        )?;
        Ok("Answered.".into())
    }
}
