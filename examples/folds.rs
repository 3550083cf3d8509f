//! Prints what the console would fold in each target, as lines of JSON, so that another tool can check it.
//!
//! `cargo run --release --example folds -- main...topic`

use std::time::Instant;

use serde_json::{Value, json};
use tribunal::app::viewing::{CommitRange, FileAnalysis, FileReader, analyse};
use tribunal::app::{App, open};
use tribunal::config::Overrides;
use tribunal::domain::diff::{FileChange, WhiteSpace};
use tribunal::error::Result;

fn main() -> Result<()> {
    // SAFETY: no other thread has been started.
    unsafe { tribunal::git::trust_stored_objects() };
    let app = App::start(Overrides::default())?;
    for target in std::env::args().skip(1) {
        let resolved = open::resolve(&app, &target.parse()?)?;
        let started = Instant::now();
        let reader = FileReader::new(&resolved)?;
        let listed = reader.list_with_renames(&CommitRange::of(&resolved.change))?;
        let files: Vec<&FileChange> = listed
            .iter()
            .filter(|listed| listed.fold_reason.is_none())
            .map(|listed| &listed.file)
            .collect();
        let analyses = analyse(&reader, &files, WhiteSpace::Compared)?;
        let milliseconds = started.elapsed().as_millis();
        let files: Vec<Value> = files
            .into_iter()
            .zip(&analyses)
            .map(|(file, analysis)| describe(file, analysis))
            .collect();
        println!(
            "{}",
            json!({ "target": target, "milliseconds": milliseconds, "files": files })
        );
    }
    Ok(())
}

fn describe(file: &FileChange, analysis: &FileAnalysis) -> Value {
    let rewrites = analysis.folds.rewrites.iter().map(|rewrite| {
        let renames: Vec<_> = rewrite
            .renames
            .iter()
            .map(|rename| [&rename.from, &rename.to])
            .collect();
        json!({ "old": rewrite.lines.old, "new": rewrite.lines.new, "renames": renames })
    });
    let moves = analysis.folds.moves.iter().map(|moved| {
        json!({ "side": moved.side, "lines": moved.lines, "other_path": moved.other_path, "other_line": moved.other_line })
    });
    json!({
        "path": file.path,
        "old_path": file.old_path(),
        "to_read": analysis.counts.to_read,
        "folded": analysis.counts.folded(),
        "rewrites": rewrites.collect::<Vec<_>>(),
        "moves": moves.collect::<Vec<_>>(),
    })
}
