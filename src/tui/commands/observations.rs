//! Going through what the runs observed of the changed lines, and turning a difference into a test.

use super::evidence;
use super::saving::save;
use crate::app::OpenChange;
use crate::app::triage::{self, FindingEdit, OwnComment};
use crate::app::verify::{Proof, difference_of};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{ProofFile, Severity};
use crate::domain::lines::Side;
use crate::domain::log::Decision;
use crate::domain::observations::Difference;
use crate::domain::path::extension;
use crate::domain::text::count;
use crate::render::defuse::fenced;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::markdown;
use crate::tui::overlay::{Pager, Picker, PickerItem};
use crate::tui::review::ReviewScreen;
use crate::tui::runs::{difference_lines, mutant_lines};
use crate::tui::text::paragraph;
use crate::tui::theme::{MISSED_MARK, StyleRole};

/// Says why there is nothing to show, if nothing has been measured for the lines on screen.
fn require_observations(review: &ReviewScreen, ui: &mut Ui) -> bool {
    if !review.has_numbers_of_change(Side::New) {
        ui.say(format!(
            "this needs the whole change; {} goes back to it",
            ui.window.key(Action::Parts)
        ));
        return false;
    }
    let has_run = !review.findings.index.evidence().where_to_look().is_empty();
    if !has_run {
        ui.say(format!(
            "the changed lines have not been measured; {} runs the tests",
            ui.window.key(Action::Run)
        ));
    }
    has_run
}

/// Moves to the next or previous stretch of changed lines that no test ran, and goes round at the end.
pub fn step_missed_lines(review: &mut ReviewScreen, ui: &mut Ui, is_forward: bool) {
    if !require_observations(review, ui) {
        return;
    }
    let position_of = |anchor: &Anchor| {
        (
            review.diff.index_of(anchor),
            anchor.lines().map(|lines| lines.start),
        )
    };
    let mut places = review.findings.index.evidence().missed_places();
    places.sort_by_key(position_of);
    let here = position_of(&review.diff.selection());
    let next = if is_forward {
        places
            .iter()
            .position(|place| position_of(place) > here)
            .or((!places.is_empty()).then_some(0))
    } else {
        places
            .iter()
            .rposition(|place| position_of(place) < here)
            .or(places.len().checked_sub(1))
    };
    match next {
        Some(index) => {
            review.go_to(&places[index]);
            ui.say(format!(
                "no test runs {} ({} of {})",
                places[index],
                index + 1,
                places.len()
            ));
        }
        None => ui.say("no changed line is known to be missed by the tests"),
    }
}

pub fn list_tests_of_line(review: &ReviewScreen, ui: &mut Ui) {
    if !require_observations(review, ui) {
        return;
    }
    let (anchor, evidence) = (review.diff.selection(), review.findings.index.evidence());
    let facts = evidence.facts_at(&anchor);
    if facts.is_empty() {
        return ui.say("only added lines that can run are measured");
    }
    let mut text = facts.join("\n");
    if let Some(tests) = anchor
        .path()
        .zip(anchor.lines())
        .and_then(|(path, lines)| evidence.tests_of(path, lines.start))
    {
        text += &format!("\n\n{}", tests.names.join("\n"));
        if tests.count > tests.names.len() {
            text += &format!("\nand {} more", tests.count - tests.names.len());
        }
    }
    ui.show(Pager::plain(&format!("The tests of {anchor}"), text));
}

/// Lists every difference, surviving mutant and stretch of missed lines. Choosing one goes to its line.
pub fn list_observations(review: &ReviewScreen, ui: &mut Ui) {
    if !require_observations(review, ui) {
        return;
    }
    let (evidence, theme) = (review.findings.index.evidence(), &ui.window.theme);
    let differences: Vec<Difference> = evidence.differences().cloned().collect();
    let survivors: Vec<_> = evidence.survivors().cloned().collect();
    let mut rows: Vec<(&str, String, Anchor)> = Vec::new();
    rows.extend(
        differences
            .iter()
            .map(|difference| ("≠", difference.sentence(), difference.anchor())),
    );
    rows.extend(
        survivors
            .iter()
            .map(|mutant| ("±", mutant.sentence(), mutant.anchor())),
    );
    rows.extend(
        evidence
            .missed_places()
            .into_iter()
            .map(|place| (MISSED_MARK, format!("No test runs {place}"), place)),
    );
    if rows.is_empty() {
        return ui.say(match evidence.unfinished_kinds().as_slice() {
            [] => "the runs found no difference, no missed line and no edit that the tests miss"
                .into(),
            kinds => format!(
                "nothing was found, but these runs are incomplete: {}",
                kinds.join(", ")
            ),
        });
    }
    let item_of = |(mark, text, place): &(&'static str, String, Anchor)| {
        PickerItem::new(theme.span(StyleRole::Warning, *mark), text.clone())
            .with_note(theme.span(StyleRole::Dim, place.brief()))
    };
    let picker = Picker::new(
        &count(rows.len(), "observation"),
        rows.iter().map(item_of).collect(),
    );
    let places: Vec<Anchor> = rows.into_iter().map(|(.., place)| place).collect();
    let picker = picker.with_preview(move |index, theme, room| match differences.get(index) {
        Some(difference) => difference_lines(difference, theme, room),
        None => match survivors.get(index - differences.len()) {
            Some(mutant) => mutant_lines(mutant, theme, room),
            None => paragraph(
                "The whole suite ran, and none of its tests reached these lines.",
                theme[StyleRole::Dim],
                room,
            ),
        },
    });
    ui.show(picker.on_review_choice(move |review, _, choice| review.go_to(&places[choice.index])));
}

/// The difference on the cursor's line, or else the selected finding's, or else one that passes through either.
fn chosen_difference(review: &ReviewScreen) -> Option<&Difference> {
    let (evidence, here) = (review.findings.index.evidence(), review.diff.selection());
    let finding = review.findings.current();
    let own = finding.and_then(difference_of);
    let on_line = own
        .into_iter()
        .chain(evidence.differences())
        .find(|difference| difference.anchor() == here);
    let passing = |anchor: &Anchor| {
        evidence
            .differences()
            .find(|difference| difference.passes(anchor))
    };
    on_line
        .or(own)
        .or_else(|| passing(&finding?.anchor))
        .or_else(|| passing(&here))
}

type UseTest = fn(&mut ReviewScreen, &mut Ui, &Difference, ProofFile);

pub fn offer_test(review: &ReviewScreen, ui: &mut Ui) {
    let Some(difference) = chosen_difference(review).cloned() else {
        return ui.say(format!(
            "no difference is on this line; {} lists them",
            ui.window.key(Action::Observations)
        ));
    };
    let Some(test) = difference.test.clone() else {
        return ui.say("a test cannot state what this call gave on the base");
    };
    let mut uses: Vec<(&str, UseTest)> = vec![("post it with the review", post_test)];
    if review.findings.selected.is_some() {
        uses.push(("run it as the selected finding's proof", prove_with_test));
    }
    uses.push(("copy it", |_, ui, _, test| {
        ui.copy("the test", test.content)
    }));
    let names: Vec<&str> = uses.iter().map(|(name, _)| *name).collect();
    let shown = as_markdown(&test);
    let picker = Picker::of_words(
        &format!("A test of the base's result: {}", test.path),
        &names,
    );
    let picker = picker.with_preview(move |_, theme, room| markdown::render(&shown, theme, room));
    ui.show(picker.on_review_choice(move |review, ui, choice| {
        uses[choice.index].1(review, ui, &difference, test.clone())
    }));
}

fn as_markdown(test: &ProofFile) -> String {
    fenced(extension(&test.path), test.content.trim_end())
}

fn prove_with_test(
    review: &mut ReviewScreen,
    ui: &mut Ui,
    _difference: &Difference,
    file: ProofFile,
) {
    if let Some(id) = review.findings.selected.clone() {
        evidence::run_proof(
            review,
            ui,
            id,
            Proof::File {
                file,
                is_placed: true,
            },
        );
    }
}

/// Adds the test to the difference's own finding and confirms that, or else makes a comment of it.
fn post_test(review: &mut ReviewScreen, ui: &mut Ui, difference: &Difference, test: ProofFile) {
    let text = format!(
        "{}\n\n{}\n\nIs this intended? This test states the base's result:\n\n{}",
        difference.sentence(),
        fenced("text", &difference.as_text()),
        as_markdown(&test)
    );
    let own = review
        .findings
        .all()
        .iter()
        .find(|finding| difference_of(finding) == Some(difference));
    let (id, anchor) = (own.map(|finding| finding.id.clone()), difference.anchor());
    let write = move |open: &mut OpenChange| match id {
        Some(id) => {
            triage::edit(
                open,
                &id,
                FindingEdit {
                    text: Some(text),
                    ..FindingEdit::default()
                },
            )?;
            let finding_set = open.finding_set()?;
            triage::record(
                open,
                &triage::step(
                    [finding_set.find(id.as_str())?],
                    Decision::Confirm,
                    &FindingEdit::default(),
                ),
            )
        }
        None => {
            let pin = triage::pin(open, anchor)?;
            triage::comment(
                open,
                OwnComment {
                    pin,
                    text,
                    severity: Severity::Warning,
                },
            )
        }
    };
    save(
        review,
        ui.with_keys_queued(),
        write,
        |review, ui, touched| {
            if let Some(first) = touched.first() {
                review.select(first.clone());
            }
            ui.say("the test goes out with the review");
        },
    );
}
