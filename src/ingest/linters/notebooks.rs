//! A linter counts lines in a notebook's code, while the repository holds the notebook as JSON.

use crate::domain::anchor::Anchor;
use crate::domain::path::extension;
use crate::ingest::batch::IncomingFinding;

/// Puts a complaint about a notebook on the whole file, and says its place in words. Its fix would edit the JSON.
pub(in crate::ingest) fn place_on_whole_file(incoming: &mut IncomingFinding) {
    let finding = &mut incoming.raw_finding;
    let Anchor::Lines(path, _, lines) = &finding.anchor else {
        return;
    };
    if !extension(path).eq_ignore_ascii_case("ipynb") {
        return;
    }
    let place = match incoming.cell {
        Some(cell) => format!("Cell {cell}, line {}.", lines.start),
        None => format!("Line {} of the code in the notebook's cells.", lines.start),
    };
    finding.body = format!("{place}\n\n{}", finding.body).trim_end().into();
    finding.anchor = Anchor::File(path.clone());
    incoming.replacements.clear();
    incoming.quoted_code = None;
}
