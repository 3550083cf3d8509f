//! The console, driven through a pseudo-terminal.

mod awkward;
mod backlog;
mod evidence;
mod folds;
mod groups;
mod job;
mod landing;
mod observations;
mod parts;
mod reading;
mod screens;
mod survival;
mod views;

use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::{World, text};

const ESC: &str = "\x1b";
const SAVE: &str = "\x13";
const REDO: &str = "\x12";
const FIND_FILE: &str = "\x10";
const REFRESH: &str = "\x0c";
const QUIT: &str = "\x03";

/// Three open findings on `World::plain`, in the order listed, and one below the floor.
fn findings() -> Value {
    json!([
        finding("Result is ignored", 13, "error", 0.9),
        finding("Slow on long input", 11, "warning", 0.8),
        finding("Unclear name", 15, "note", 0.7),
        finding("Cache goes stale", 80, "warning", 0.3),
    ])
}

fn finding(title: &str, line: u32, severity: &str, confidence: f64) -> Value {
    json!({
        "title": title,
        "path": "app.py",
        "line": line,
        "severity": severity,
        "confidence": confidence,
        "sources": [{ "name": "bot" }],
    })
}

fn with_findings() -> World {
    let world = World::plain();
    world.import("topic", &findings());
    world
}

#[track_caller]
fn state(world: &World, title: &str) -> String {
    text(&world.finding("topic", title)["state"]).into()
}

/// The first row of `screen` that has `part`.
#[track_caller]
fn row<'a>(screen: &'a str, part: &str) -> &'a str {
    screen
        .lines()
        .find(|row| row.contains(part))
        .unwrap_or_else(|| panic!("`{part}` is not in:\n{screen}"))
}

impl Terminal {
    /// Moves the cursor to the one line of the diff that has `part`.
    #[track_caller]
    fn go_to(&mut self, part: &str) -> &mut Self {
        let status = format!("/{part}  1/1 ");
        self.press(&format!("/{part}\r"))
            .see(&status)
            .press(ESC)
            .see_no(&status)
    }

    /// Writes a comment, and checks that it is for `place`.
    #[track_caller]
    fn comment(&mut self, place: &str, text: &str) -> &mut Self {
        self.press("c")
            .see(&format!("Comment on {place} "))
            .press(text)
            .press(SAVE)
            .see_no("Comment on")
    }

    /// Waits until nothing is running, which is when the footer offers a run.
    #[track_caller]
    fn idle(&mut self) -> &mut Self {
        self.see(" r run  ")
    }

    #[track_caller]
    fn quit(&mut self) {
        assert_eq!(self.press(QUIT).ended(), 0);
    }
}
