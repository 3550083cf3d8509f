//! Has the model sort the behaviour differences that a run found: intended, harmless, or a fault.

use std::collections::BTreeSet;

use super::code_requests::ask_and_show_code;
use super::common::{describe_change, diff_of, diff_of_tests, store_answer};
use super::session::{ModelSession, Question, ReplyQuality};
use crate::app::OpenChange;
use crate::app::verify::difference_of;
use crate::error::Result;
use crate::review::context::ContextFinder;
use crate::review::observed::difference_text;
use crate::review::{prompts, replies};

pub(super) fn sort_differences(
    open: &mut OpenChange,
    session: &mut ModelSession<'_>,
    finder: &ContextFinder<'_>,
) -> Result<()> {
    let finding_set = open.finding_set()?;
    let unsorted: Vec<_> = finding_set
        .findings
        .iter()
        .filter(|finding| !finding.state.is_decided() && finding.answer.is_none())
        .filter_map(|finding| Some((&finding.id, difference_of(finding)?)))
        .filter(|(_, difference)| !finder.subject.is_secret(&difference.path))
        .collect();
    if unsorted.is_empty() {
        return Ok(());
    }

    let mut listing = String::new();
    for (number, (_, difference)) in (1..).zip(&unsorted) {
        listing += &format!("{number}. {}\n\n", difference_text(difference));
    }
    let paths: BTreeSet<&str> = unsorted
        .iter()
        .map(|(_, difference)| difference.path.as_str())
        .collect();
    let sources = finder
        .subject
        .reviewable_files()
        .filter(|changed| paths.contains(changed.path()));
    let mut diff: String = sources.map(|changed| diff_of(finder, changed)).collect();
    diff += &diff_of_tests(finder, None);
    let question = Question::new(
        "sorting the behaviour differences".into(),
        prompts::sorting_instructions(),
        describe_change(open)?
            + &prompts::fenced("The diff", &diff)
            + &prompts::fenced("The differences", &listing),
        prompts::sorting_schema(),
    );
    ask_and_show_code(open, session, finder, vec![question], |open, _, reply| {
        for (number, (id, _)) in (1..).zip(&unsorted) {
            if let Some((stance, reason)) = replies::judgement_of(&reply, number) {
                store_answer(open, id, stance, reason)?;
            }
        }
        Ok(ReplyQuality::Usable)
    })
}
