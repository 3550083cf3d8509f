//! The words that a person might type for an action, beyond those of its name and its help.

use crate::tui::action::{Action, Definition};

/// Words of a query that tell no action from another.
const FILLER_WORDS: &[&str] = &[
    "a", "all", "an", "the", "this", "that", "to", "of", "my", "it", "in", "on",
];

fn other_words(action: Action) -> &'static str {
    match action {
        Action::Confirm => "accept agree keep uphold valid",
        Action::Drop | Action::DropWithReason => {
            "dismiss reject discard ignore delete remove false positive wontfix comment"
        }
        Action::Escalate => "issue ticket urgent raise",
        Action::Address => "fixed done resolved",
        Action::Reopen => "reset undecide restore",
        Action::DecideAll => "bulk everything batch",
        Action::Mute => "silence suppress disable hide rule",
        Action::BelowFloor => "hidden low confidence weak",
        Action::RaiseFloor | Action::LowerFloor => "threshold confidence",
        Action::Filter | Action::Narrow => "only narrow hide",
        Action::Sort => "order rank",
        Action::Comment => "add write note remark ask question annotate",
        Action::Suggest => "suggestion propose patch replace",
        Action::Range => "visual selection multiline",
        Action::Edit => "change reword severity",
        Action::Drafts => "draft unsaved",
        Action::Post => "approve submit send publish finish lgtm request changes verdict reject",
        Action::Brief => "export agent prompt",
        Action::Run | Action::VerifyBacklog => "test tests verify check lint start",
        Action::RunAgain => "rerun retry",
        Action::Prove => "reproduce proof",
        Action::Observations => "mutants mutation behavior behaviour coverage evidence",
        Action::NextMissed | Action::PreviousMissed => "uncovered untested coverage",
        Action::Review | Action::DeepReview => "ai llm model",
        Action::Affected => "callers references usages uses impact",
        Action::Conversation => "discussion comments threads reply ci logs description",
        Action::Fix => "repair autofix",
        Action::Land => "merge ship",
        Action::Overview => "summary about info",
        Action::NextHunk | Action::PreviousHunk => "edit change",
        Action::FindFile => "open goto jump files",
        Action::Tree => "sidebar files explorer list",
        Action::Viewed => "seen read done reviewed",
        Action::WholeFile => "full entire context",
        Action::Folds => "unfold expand collapse moved formatting rename",
        Action::WhiteSpace => "whitespace indentation spaces hide",
        Action::Definition => "goto jump declaration symbol",
        Action::JumpBack => "return",
        Action::Blame => "who wrote author history git log annotate",
        Action::SplitView => "side by side unified columns",
        Action::Parts => "interdiff history since",
        Action::Zoom => "maximise maximize fullscreen full wide",
        Action::OpenEditor => "vim external",
        Action::Search => "find grep",
        Action::Browse => "web github url link",
        Action::Copy => "yank clipboard",
        Action::Refresh => "reload update sync fetch",
        Action::Cancel => "stop abort kill",
        Action::Stats => "statistics precision",
        Action::Help => "keys shortcuts bindings",
        Action::Quit => "exit leave",
        _ => "",
    }
}

/// How well an action fits a query, or `None` if it has none of its words. More words found always count for more.
pub fn relevance(definition: &Definition, query: &str) -> Option<u32> {
    const PER_WORD_FOUND: u32 = 100;
    let query = query.to_lowercase();
    let all_words: Vec<&str> = words(&query).collect();
    let mut typed = all_words.clone();
    typed.retain(|word| all_words.len() == 1 || !FILLER_WORDS.contains(word));
    let texts = [
        (definition.name, 6),
        (other_words(definition.action), 4),
        (definition.help, 2),
    ];
    let score_of = |typed: &str| {
        let in_text = |(text, weight): &(&str, u32)| {
            words(text)
                .filter(|word| word.starts_with(typed))
                .map(|word| weight + u32::from(word == typed))
                .max()
        };
        texts
            .iter()
            .filter_map(in_text)
            .max()
            .map(|score| PER_WORD_FOUND + score)
    };
    let score = typed
        .iter()
        .filter_map(|word| score_of(word))
        .reduce(|a, b| a + b)?;
    let is_its_name = words(definition.name).eq(all_words);
    Some(score + u32::from(is_its_name))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::tui::action::{ACTIONS, REVIEW};

    #[test]
    fn the_best_match_is_what_a_person_means() {
        let cases = [
            ("approve", Action::Post),
            ("request changes", Action::Post),
            ("run the tests", Action::Run),
            ("side by side", Action::SplitView),
            ("ignore whitespace", Action::WhiteSpace),
            ("dismiss", Action::Drop),
            ("go to definition", Action::Definition),
            ("who wrote this", Action::Blame),
            ("merge", Action::Land),
            ("expand all", Action::Folds),
            ("delete comment", Action::Drop),
            ("go to line", Action::GoToLine),
            ("decide all", Action::DecideAll),
            ("exit", Action::Quit),
        ];
        for (query, expected) in cases {
            let offered = ACTIONS
                .iter()
                .filter(|definition| REVIEW.contains(&definition.group));
            let best = offered.min_by_key(|definition| Reverse(relevance(definition, query)));
            assert_eq!(best.unwrap().action, expected, "{query}");
        }
    }
}
