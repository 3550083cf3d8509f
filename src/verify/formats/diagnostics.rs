//! The diagnostics in what a command printed, placed in the checkout.

use std::collections::HashMap;

use crate::domain::anchor::Anchor;
use crate::domain::diagnostic::Diagnostic;
use crate::domain::diff::Text;
use crate::domain::path::{RepoPath, join};
use crate::error::Result;
use crate::ingest::{self, IncomingFinding};
use crate::verify::context::RunContext;

/// `folder` is where the command ran. Output in no format of findings has none.
pub fn read_diagnostics(
    context: &RunContext<'_>,
    tool: &str,
    folder: &str,
    output: &str,
) -> Result<Vec<Diagnostic>> {
    let incoming = match ingest::read_output_of(tool, output.as_bytes()) {
        Ok(batch) => batch.incoming,
        Err(error) => {
            tracing::debug!(tool, %error, "no diagnostics were read");
            return Ok(Vec::new());
        }
    };
    let mut texts = HashMap::new();
    let unsuppressed = incoming
        .into_iter()
        .filter(|incoming| incoming.raw_finding.set_aside.is_none());
    unsuppressed
        .map(|incoming| diagnostic(context, folder, incoming, &mut texts))
        .collect()
}

fn diagnostic(
    context: &RunContext<'_>,
    folder: &str,
    incoming: IncomingFinding,
    texts: &mut HashMap<RepoPath, Text>,
) -> Result<Diagnostic> {
    let files = context.files();
    let written = incoming.raw_finding.anchor.path();
    let path = written.and_then(|written| {
        let from_root = context
            .workspace()
            .repo_path(written)
            .unwrap_or_else(|| join(folder, written).into());
        files.has(&from_root).then_some(from_root)
    });
    let mut suggestion = None;
    if let Some(path) = &path
        && !incoming.replacements.is_empty()
    {
        if !texts.contains_key(path) {
            texts.insert(path.clone(), Text::new(files.text(path)?));
        }
        suggestion = incoming.suggestion_in(&texts[path]);
    }
    let finding = &incoming.raw_finding;
    let (anchor, title) = match (&path, written) {
        (Some(path), _) => (finding.anchor.with_path(path), finding.title.clone()),
        // A file that is generated, or that belongs to a dependency.
        (None, Some(_)) => (
            Anchor::Change,
            format!("{}: {}", finding.anchor, finding.title),
        ),
        (None, None) => (Anchor::Change, finding.title.clone()),
    };
    Ok(Diagnostic {
        title: context.without_host_paths(&title),
        body: context.without_host_paths(&finding.body),
        rule: finding.rule.clone(),
        severity: finding.severity,
        url: finding.url.clone(),
        key: String::new(),
        anchor,
        suggestion,
    })
}
