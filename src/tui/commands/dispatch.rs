//! Maps each action to its command.

use super::groups;
use super::observations;
use super::{
    backlog, conversation, evidence, landing, opening, posting, reading, running, triage, writing,
};
use super::{jumping, overview};
use crate::app::stats;
use crate::app::verify::VerifyRequest;
use crate::domain::log::Decision;
use crate::tui::action::{Action, Group};
use crate::tui::console::{Console, Ui};
use crate::tui::message::Effect;
use crate::tui::overlay::{Pager, menus};
use crate::tui::review::ReviewScreen;
use crate::tui::runs::RunJob;

pub fn act(console: &mut Console, action: Action) {
    let is_reviewing = console.review.is_some();
    match action {
        Action::Quit => console.ui.effect(Effect::Quit),
        Action::Suspend => console.ui.effect(Effect::Suspend),
        Action::Help => {
            let help = menus::help(console);
            console.ui.show(help);
        }
        Action::Palette => {
            let palette = menus::palette(console, act);
            console.ui.show(palette);
        }
        Action::Stats => show_stats(&mut console.ui),
        Action::Queue => landing::show_queue(console.ui.with_keys_queued()),
        Action::Escape | Action::Back if console.fetching.is_some() => console.fetching = None,
        Action::Back if is_reviewing => opening::close_change(console),
        Action::Back => console.ui.effect(Effect::Quit),
        Action::Refresh if is_reviewing => opening::reopen_from_forge(console),
        _ if is_reviewing => console.with_review(|review, ui| act_on_review(review, ui, action)),
        // This key was meant for the change that is about to open.
        Action::VerifyBacklog if console.fetching.is_some() => {}
        _ => backlog::act(console, action),
    }
}

fn show_stats(ui: &mut Ui) {
    ui.with_keys_queued().app_job(|app, outbox| {
        let chart = stats::collect(app)?.chart();
        outbox.reply(move |console| console.ui.show(Pager::plain("Your record", chart)));
        Ok(())
    });
}

fn act_on_review(review: &mut ReviewScreen, ui: &mut Ui, action: Action) {
    review.note_input();
    match action.definition().group {
        Group::Triage => act_on_findings(review, ui, action),
        Group::Evidence => act_on_evidence(review, ui, action),
        Group::Moving => review.move_in(review.focus, action, &ui.window),
        _ => act_on_view(review, ui, action),
    }
}

fn act_on_findings(review: &mut ReviewScreen, ui: &mut Ui, action: Action) {
    match action {
        Action::Confirm => triage::decide(review, ui, Decision::Confirm),
        Action::Drop => triage::decide(review, ui, Decision::Drop),
        Action::Escalate => triage::decide(review, ui, Decision::Escalate),
        Action::Address => triage::decide(review, ui, Decision::Address),
        Action::Reopen => triage::decide(review, ui, Decision::Reopen),
        Action::DropWithReason => triage::drop_with_reason(review, ui),
        Action::DecideAll => triage::decide_all(review, ui),
        Action::ConfirmGroup => groups::decide(review, ui, Decision::Confirm),
        Action::DropGroup => groups::decide(review, ui, Decision::Drop),
        Action::Mute => groups::toggle_muted(review, ui),
        Action::Groups => groups::toggle_folding(review, ui),
        Action::Undo => triage::undo(review, ui),
        Action::Redo => triage::redo(review, ui),
        Action::Next => review.go_to_next(true),
        Action::Previous => review.go_to_next(false),
        Action::BelowFloor => triage::select_below_floor(review, ui),
        Action::RaiseFloor => triage::move_floor(review, ui, triage::FLOOR_STEP),
        Action::LowerFloor => triage::move_floor(review, ui, -triage::FLOOR_STEP),
        Action::Filter => triage::filter(review, ui),
        Action::Sort => triage::sort(ui),
        Action::Split => triage::split(review, ui),
        Action::Join => triage::join(review, ui),
        Action::Brief => triage::copy_brief(review, ui),
        Action::Range => review.toggle_range(),
        Action::Comment => writing::comment(review, ui),
        Action::Suggest => writing::suggest(review, ui),
        Action::Edit => writing::choose_field(review, ui),
        Action::Drafts => writing::choose_draft(review, ui),
        Action::Post => posting::open_composer(ui),
        _ => {}
    }
}

fn act_on_evidence(review: &mut ReviewScreen, ui: &mut Ui, action: Action) {
    match action {
        Action::Run => running::verify_change(review, ui, false),
        Action::RunAgain => running::verify_change(review, ui, true),
        Action::RunHighRisk => running::start(review, ui, RunJob::verify(VerifyRequest::HighRisk)),
        Action::Review => running::start(review, ui, RunJob::Review { deep: false }),
        Action::DeepReview => running::start(review, ui, RunJob::Review { deep: true }),
        Action::Fix => running::start(review, ui, RunJob::Fix),
        Action::Prove => evidence::choose_proof(review, ui),
        Action::Observations => observations::list_observations(review, ui),
        Action::NextMissed => observations::step_missed_lines(review, ui, true),
        Action::PreviousMissed => observations::step_missed_lines(review, ui, false),
        Action::LineTests => observations::list_tests_of_line(review, ui),
        Action::MakeTest => observations::offer_test(review, ui),
        Action::LookUp => evidence::look_up(review, ui),
        Action::RunInCi => evidence::run_in_ci(review, ui),
        Action::Affected => evidence::list_affected(review, ui),
        Action::Conversation => conversation::show(review, ui),
        Action::Land => landing::add_to_queue(ui),
        _ => {}
    }
}

fn act_on_view(review: &mut ReviewScreen, ui: &mut Ui, action: Action) {
    match action {
        Action::NextPane => review.focus_next_pane(true),
        Action::PreviousPane => review.focus_next_pane(false),
        Action::Zoom => review.is_zoomed = !review.is_zoomed,
        Action::Tree => review.toggle_tree(),
        Action::Escape => review.escape(),
        Action::Cancel => review.runs.cancel(),
        Action::Enter => reading::open_selected(review, ui),
        Action::Copy => reading::copy(review, ui),
        Action::Browse => reading::browse(review, ui),
        Action::Overview => overview::show(review, ui),
        Action::Parts => reading::choose_part(ui),
        // The rest need a file.
        _ if review.diff.files.is_empty() => {}
        Action::Search => reading::search(ui),
        Action::FindFile => reading::find_file(review, ui),
        Action::Viewed => reading::toggle_viewed(review, ui),
        Action::OpenEditor => reading::open_in_editor(review, ui),
        Action::WholeFile => review.diff.toggle_whole_file(),
        Action::SplitView => reading::toggle_split(review, ui),
        Action::Folds => reading::toggle_folds(review, ui),
        Action::WhiteSpace => reading::toggle_white_space(review, ui),
        Action::Definition => jumping::go_to_definition(review, ui),
        Action::GoToLine => jumping::go_to_line(ui),
        Action::JumpBack => jumping::go_back(review, ui),
        Action::Blame => jumping::show_last_commit(review, ui),
        _ => review.diff.step(action),
    }
}
