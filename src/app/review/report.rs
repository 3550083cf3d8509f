//! What a review did, and what it cost.

use serde::Serialize;

use crate::domain::run::Run;
use crate::domain::text::{count, some_of};
use crate::llm::{HOW_TO_CHOOSE, Usage};

#[derive(Debug, Default, Serialize)]
pub struct ReviewReport {
    pub model: Option<String>,
    pub complete: bool,
    /// What failed or was skipped.
    pub incomplete: Vec<String>,
    /// The files that no model is shown, each with the reason.
    pub left_out: Vec<String>,
    pub chunks: usize,
    pub calls: usize,
    /// Questions that were answered from the cache.
    pub reused: usize,
    pub usage: Usage,
    /// New findings.
    pub added: usize,
    #[serde(skip)]
    pub runs: Vec<Run>,
}

impl ReviewReport {
    pub fn summary(&self) -> String {
        let added = count(self.added, "new finding");
        let Some(model) = &self.model else {
            return format!(
                "{added} from the checks. No model is set, so no code was sent anywhere. {HOW_TO_CHOOSE}"
            );
        };
        let mut summary = format!(
            "{added}; {model}: {} and {} reused, {} tokens in, {} out.",
            count(self.calls, "call"),
            self.reused,
            self.usage.input_tokens,
            self.usage.output_tokens
        );
        if !self.complete {
            summary.push_str(&format!(" INCOMPLETE: {}.", some_of(&self.incomplete)));
        }
        summary
    }
}
