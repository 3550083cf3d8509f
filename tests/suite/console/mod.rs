//! The console, driven through a pseudo-terminal.

mod awkward;
mod evidence;
mod job;
mod landing;
mod parts;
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

/// Three open findings on `World::plain`, in the order listed, and one below the floor.
fn findings() -> Value {
    let found = |title: &str, line: u32, severity: &str, confidence: f64| json!({ "title": title, "path": "app.py", "line": line, "severity": severity, "confidence": confidence, "sources": [{ "name": "bot" }] });
    json!([
        found("Result is ignored", 13, "error", 0.9),
        found("Slow on long input", 11, "warning", 0.8),
        found("Unclear name", 15, "note", 0.7),
        found("Cache goes stale", 80, "warning", 0.3),
    ])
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

    /// Waits for the editor that `title` heads, and saves `text` in it.
    #[track_caller]
    fn comment(&mut self, title: &str, text: &str) -> &mut Self {
        self.press("c")
            .see(&format!("Comment on {title} "))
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
        assert_eq!(self.press("\x03").ended(), 0);
    }
}
