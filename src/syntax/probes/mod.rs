//! Adding probes and mutants to source code, in every language that has them.
//!
//! A *probe* is a call that reports that its place in the code was reached. A *mutant* is a small edit. It is put in
//! beside the original code, behind a switch, so that one build serves all of a file's mutants. Both only insert text,
//! and so they work through any compiler or bundler that the project uses.

mod dialect;
mod insertion;
mod mutations;
mod sites;
mod spelling;

pub use self::dialect::Dialect;
pub use self::insertion::{Insertion, insert};
pub use self::mutations::{Mutation, mutations};
pub use self::sites::{Site, SiteMap};

/// `source` with every probe and every mutant.
#[cfg(test)]
pub(super) fn with_everything_added(language: super::Language, source: &str) -> String {
    let (dialect, tree) = (
        Dialect::of(language).unwrap(),
        language.parse(source).unwrap(),
    );
    let sites = SiteMap::of(dialect, tree.root_node(), source);
    let bodies: Vec<_> = sites
        .functions
        .iter()
        .map(|function| function.body.clone())
        .collect();
    let mut insertions = dialect.link(tree.root_node(), source, &bodies, "runtime");
    insertions.extend(
        sites
            .sites
            .iter()
            .map(|site| dialect.probe(source, site, 0)),
    );
    let all = mutations(dialect, tree.root_node(), source, &sites, |_| true);
    insertions.extend(
        all.iter()
            .map(|mutation| dialect.switch(source, mutation, 0)),
    );
    insert(source, insertions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Language;

    #[test]
    fn the_projects_own_code_still_parses_with_every_probe_and_mutant() {
        let mut languages = std::collections::HashSet::new();
        for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/verify")) {
            let path = entry.unwrap().into_path();
            let Some(language) = Language::of(path.to_str().unwrap())
                .filter(|language| Dialect::of(*language).is_some())
            else {
                continue;
            };
            let source = std::fs::read_to_string(&path).unwrap();
            let has_error = |source: &str| language.parse(source).unwrap().root_node().has_error();
            assert_eq!(
                has_error(&with_everything_added(language, &source)),
                has_error(&source),
                "{path:?}"
            );
            languages.insert(language);
        }
        assert_eq!(languages.len(), 4);
    }

    #[test]
    fn nothing_comes_before_a_docstring_or_an_import_from_the_future() {
        let start = "\"\"\"About.\"\"\"\nfrom __future__ import annotations\n";
        let probed = with_everything_added(Language::Python, &format!("{start}x = 1\n"));
        assert!(
            probed.starts_with(&format!("{start}__import__")),
            "{probed}"
        );
    }
}
