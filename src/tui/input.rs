//! Applies each message to the console: keys go to the top overlay or become actions, and replies are run.

use super::commands::{following, opening};
use crossterm::event::{Event, KeyCode, KeyEvent, MouseEvent, MouseEventKind};

use super::action::Action;
use super::commands::{backlog_loading, backlog_verifying, dispatch, loading};
use super::console::{AfterKey, Console};
use super::message::{Effect, Message};

pub fn handle_message(console: &mut Console, message: Message<Console>) {
    match message {
        Message::Input(event) => handle_event(console, event),
        Message::Background { is_light } => {
            if console.ui.follows_background() {
                console
                    .ui
                    .switch_theme(if is_light { "light" } else { "dark" });
            }
        }
        Message::StoreChanged if console.review.is_some() => console.with_review(loading::reload),
        Message::StoreChanged => console.with_backlog(backlog_loading::reload),
        Message::Reply(apply) => apply(console),
        Message::Failed(error) => console.ui.fail(&error),
        Message::Suspend => console.ui.effect(Effect::Suspend),
        Message::Quit => console.ui.effect(Effect::Quit),
    }
    fit_review(console);
    play_waiting_keys(console);
}

/// Asks for whatever the screen now needs, and returns all the effects that have been asked for.
pub fn take_effects(console: &mut Console) -> Vec<Effect<Console>> {
    if let Some(first) = following::take_next_snapshot(console) {
        opening::show_change(console, first);
    }
    console.with_review(loading::request_visible_files);
    if console.review.is_none() {
        console.with_backlog(backlog_loading::request_preview);
    }
    backlog_verifying::give_way_to_open_change(console);
    std::mem::take(&mut console.ui.effects)
}

fn handle_event(console: &mut Console, event: Event) {
    match event {
        Event::Key(key) => {
            if key.code == KeyCode::Esc || screen_action(console, &key) == Some(Action::Quit) {
                console.ui.typed_ahead.discard_if_stuck();
            }
            console.ui.typed_ahead.push(event);
        }
        Event::Paste(_) => console.ui.typed_ahead.push(event),
        Event::Mouse(mouse) => handle_mouse(console, mouse),
        Event::Resize(columns, rows) => console.ui.resize(columns, rows),
        Event::FocusGained => console.with_review(loading::reload),
        Event::FocusLost => {}
    }
}

fn fit_review(console: &mut Console) {
    console.with_review(|review, ui| review.fit(&ui.window));
}

/// What a key does on the current screen, if no overlay takes it.
fn screen_action(console: &Console, key: &KeyEvent) -> Option<Action> {
    console
        .ui
        .window
        .keymap
        .action(key, console.action_groups())
}

fn play_waiting_keys(console: &mut Console) {
    while let Some(event) = console.ui.typed_ahead.peek() {
        if must_wait(console, event) {
            return;
        }
        match console.ui.typed_ahead.pop() {
            Some(Event::Key(key)) => press(console, key),
            Some(Event::Paste(text)) => paste(console, &text),
            _ => {}
        }
        fit_review(console);
    }
}

/// Whether the first waiting event would act on something that is not on screen yet.
fn must_wait(console: &Console, event: &Event) -> bool {
    let ui = &console.ui;
    let Event::Key(key) = event else {
        return ui.typed_ahead.is_held();
    };
    let action = screen_action(console, key);
    if matches!(action, Some(Action::Quit | Action::Suspend)) && ui.typed_ahead.has_only_one() {
        return false;
    }
    if ui.typed_ahead.is_held() {
        return true;
    }
    if let Some(overlay) = ui.overlays.last() {
        return overlay.must_wait(key, &ui.window.keymap);
    }
    match (&console.review, action) {
        (Some(review), Some(action)) => review.must_wait(action),
        _ => false,
    }
}

fn press(console: &mut Console, key: KeyEvent) {
    console.ui.notice = None;
    let action = screen_action(console, &key);
    // A plain letter is text to an overlay, even if the user has bound it to quitting.
    let passes_overlays =
        matches!(action, Some(Action::Quit | Action::Suspend)) && !key.modifiers.is_empty();
    if !console.ui.overlays.is_empty() && !passes_overlays {
        press_in_overlay(console, key);
    } else if let Some(action) = action {
        dispatch::act(console, action);
    }
}

fn press_in_overlay(console: &mut Console, key: KeyEvent) {
    let Some(mut overlay) = console.ui.overlays.pop() else {
        return;
    };
    let depth = console.ui.overlays.len();
    if overlay.press(key, console) == AfterKey::StayOpen {
        // It goes back under any overlay that it has opened.
        let overlays = &mut console.ui.overlays;
        overlays.insert(depth.min(overlays.len()), overlay);
    }
}

fn paste(console: &mut Console, text: &str) {
    if let Some(mut overlay) = console.ui.overlays.pop() {
        overlay.paste(&text.replace("\r\n", "\n").replace('\r', "\n"), console);
        console.ui.overlays.push(overlay);
    }
}

fn handle_mouse(console: &mut Console, mouse: MouseEvent) {
    let wheel = match mouse.kind {
        MouseEventKind::ScrollDown => Some(Action::Down),
        MouseEventKind::ScrollUp => Some(Action::Up),
        _ => None,
    };
    if let Some(overlay) = console.ui.overlays.last_mut() {
        if let Some(action) = wheel {
            overlay.scroll(action);
        }
    } else if let Some(review) = &mut console.review {
        review.handle_mouse(mouse, &console.ui.window);
    } else if let Some(action) = wheel {
        dispatch::act(console, action);
    } else if matches!(mouse.kind, MouseEventKind::Down(_)) {
        click_backlog(console, mouse.row);
    }
}

/// A click selects a row, and a second click opens it.
fn click_backlog(console: &mut Console, y: u16) {
    let Some(backlog) = &mut console.backlog else {
        return;
    };
    match backlog.index_at(y, &console.ui.window) {
        Some(index) if index == backlog.selected => dispatch::act(console, Action::Enter),
        Some(index) => backlog.select(index),
        None => {}
    }
}
