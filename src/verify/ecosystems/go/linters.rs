//! `go vet`. It comes with Go and has no settings, so every module gets it.

use std::sync::Arc;

use crate::domain::path::extension;
use crate::verify::linter::Linter;
use crate::verify::project::Project;

pub fn vet(module: Arc<dyn Project>) -> Linter {
    Linter {
        has_cache: true,
        reads: |path| extension(path) == "go",
        environment: Some(module.clone()),
        ..Linter::new("go vet", module.root(), "go vet ./...".into())
    }
}
