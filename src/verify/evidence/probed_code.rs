//! One project's changed files, with their probes and mutants. Both are numbered from one sequence.

use std::collections::{BTreeMap, BTreeSet};

use super::changed_code::{ChangedCode, Hunk, ProductFile};
use crate::domain::lines::Lines;
use crate::domain::path::RepoPath;
use crate::domain::role::is_outside_product;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::syntax::Language;
use crate::syntax::probes::{Dialect, Mutation, SiteMap, insert, mutations};
use crate::syntax::symbols::{SymbolKind, symbols};
use crate::verify::context::RunContext;
use crate::verify::plan::holders;
use crate::verify::probing::{BuildError, Probing, switch_mutants_on};
use crate::verify::project::Project;
use crate::verify::verifier::Verifier;
use crate::verify::workspace::TREE;

const MUTANTS_PER_LINE: usize = 2;
const MOST_MUTANTS: usize = 300;

pub struct Probe {
    /// An index of [`ProbedCode::files`].
    file: usize,
    site: usize,
    /// The changed lines that run when it is reached. A probe with none only shows a way through changed code.
    pub lines: Vec<u32>,
    /// The hunk that it is in, or the nearest that bears on it.
    pub hunk: Hunk,
}

pub struct PlannedMutant {
    file: usize,
    pub changed_file: usize,
    pub mutation: Mutation,
    /// A probe that some test must reach for the mutant to be worth trying.
    pub needs_probe: Option<usize>,
}

struct ProbedFile {
    /// An index of [`ChangedCode::files`].
    changed: usize,
    dialect: Dialect,
    tree: tree_sitter::Tree,
    sites: SiteMap,
}

pub struct ProbedCode<'a> {
    pub code: &'a ChangedCode,
    files: Vec<ProbedFile>,
    pub probes: Vec<Probe>,
    /// Their numbers follow those of the probes.
    mutants: Vec<PlannedMutant>,
}

impl<'a> ProbedCode<'a> {
    pub fn of(verifier: &Verifier<'_>, code: &'a ChangedCode, project: &dyn Project) -> Self {
        let mut probed = Self {
            code,
            files: Vec::new(),
            probes: Vec::new(),
            mutants: Vec::new(),
        };
        for (index, changed) in code.files.iter().enumerate() {
            let path = changed.path();
            let holder = holders(&verifier.projects, path)
                .into_iter()
                .find(|holder| holder.ecosystem() == project.ecosystem());
            let is_its_own = project.is_source(path)
                && holder.is_some_and(|holder| holder.root() == project.root());
            let only_declares_types = path.ends_with(".pyi") || path.contains(".d.");
            let is_utf8 = !changed.diff.new.has_escaped_bytes();
            if is_utf8
                && is_its_own
                && !only_declares_types
                && !is_outside_product(path)
                && !changed.diff.new.is_empty()
            {
                probed.add_file(index);
            }
        }
        probed.mutants.sort_by_key(|mutant| mutant.mutation.kind);
        probed.mutants.truncate(MOST_MUTANTS);
        probed
    }

    fn add_file(&mut self, index: usize) -> Option<()> {
        let changed = &self.code.files[index];
        let (language, source) = (Language::of(changed.path())?, changed.diff.new.content());
        let (dialect, tree) = (Dialect::of(language)?, language.parse(source)?);
        let sites = SiteMap::of(dialect, tree.root_node(), source);

        let mut lines_of_site: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for (line, site) in sites
            .site_of_line
            .iter()
            .filter(|(line, _)| changed.is_added_line(**line))
        {
            lines_of_site.entry(*site).or_default().push(*line);
        }
        let mut chosen = mutations(dialect, tree.root_node(), source, &sites, |line| {
            changed.is_added_line(line)
        });
        chosen.sort_by_key(|mutation| (mutation.line, mutation.kind));
        let chosen: Vec<&Mutation> = chosen
            .chunk_by(|one, other| one.line == other.line)
            .flat_map(|on_line| on_line.iter().take(MUTANTS_PER_LINE))
            .collect();
        let needed: BTreeSet<usize> = chosen
            .iter()
            .filter_map(|mutation| mutation.needs_site)
            .collect();
        let edit_of_function = edits_that_bear_on_functions(changed, language, &sites);

        let file = self.files.len();
        let mut probe_of_site = BTreeMap::new();
        for (site, place) in sites.sites.iter().enumerate() {
            let lines = lines_of_site.remove(&site).unwrap_or_default();
            let edits = place
                .function
                .and_then(|function| edit_of_function.get(&function));
            if lines.is_empty() && edits.is_none() && !needed.contains(&site) {
                continue;
            }
            let line = lines
                .first()
                .copied()
                .unwrap_or_else(|| changed.diff.new.line_at(place.code.start));
            let candidates = match edits {
                Some(edits) if lines.is_empty() => edits.clone(),
                _ => Vec::from_iter(0..changed.diff.edits.len()),
            };
            let distance = |edit: &usize| {
                changed
                    .lines_of(&changed.diff.edits[*edit])
                    .distance(Lines::new(line, line))
            };
            let edit = candidates.into_iter().min_by_key(distance)?;
            probe_of_site.insert(site, self.probes.len());
            self.probes.push(Probe {
                file,
                site,
                lines,
                hunk: Hunk { file: index, edit },
            });
        }
        for mutation in chosen {
            let needs_probe = mutation.needs_site.map(|site| probe_of_site[&site]);
            self.mutants.push(PlannedMutant {
                file,
                changed_file: index,
                mutation: mutation.clone(),
                needs_probe,
            });
        }
        self.files.push(ProbedFile {
            changed: index,
            dialect,
            tree,
            sites,
        });
        Some(())
    }

    pub fn mutants(&self) -> impl Iterator<Item = (usize, &PlannedMutant)> {
        (self.probes.len()..).zip(&self.mutants)
    }

    pub fn changed_files(&self) -> impl Iterator<Item = (usize, &'a ProductFile)> {
        self.files
            .iter()
            .map(|file| (file.changed, &self.code.files[file.changed]))
    }

    /// Whether a probe is in a function, and so runs when that is called and not when its file is loaded.
    pub fn is_in_function(&self, probe: &Probe) -> bool {
        self.files[probe.file].sites.sites[probe.site]
            .function
            .is_some()
    }

    /// Writes the files into the workspace, with all probes and mutants but those in `left_out`.
    pub fn install(
        &self,
        context: &mut RunContext<'_>,
        probing: &dyn Probing,
        left_out: &BTreeSet<usize>,
    ) -> Result<()> {
        let paths: Vec<&RepoPath> = self.changed_files().map(|(_, file)| file.path()).collect();
        switch_mutants_on(context.workspace(), None)?;
        let runtime = probing
            .install_probes(context, &paths)?
            .display()
            .to_string();
        for (
            index,
            ProbedFile {
                changed,
                dialect,
                tree,
                sites,
            },
        ) in self.files.iter().enumerate()
        {
            let changed = &self.code.files[*changed];
            let source = changed.diff.new.content();
            let (mut insertions, mut functions) = (Vec::new(), BTreeSet::new());
            for (id, probe) in self
                .probes
                .iter()
                .enumerate()
                .filter(|(id, probe)| probe.file == index && !left_out.contains(id))
            {
                insertions.push(dialect.probe(source, &sites.sites[probe.site], id));
                functions.extend(sites.sites[probe.site].function);
            }
            for (id, mutant) in self
                .mutants()
                .filter(|(id, mutant)| mutant.file == index && !left_out.contains(id))
            {
                insertions.push(dialect.switch(source, &mutant.mutation, id));
                functions.extend(mutant.mutation.function);
            }
            let bodies: Vec<_> = functions
                .into_iter()
                .map(|function| sites.functions[function].body.clone())
                .collect();
            let link = dialect.link(tree.root_node(), source, &bodies, &runtime);
            context.workspace().overwrite(
                format!("{TREE}/{}", changed.path()),
                insert(source, [link, insertions].concat()),
            )?;
        }
        Ok(())
    }

    /// What to leave out next for the sake of `error`: its line's mutants, or else its function's, or else the probes there.
    pub fn suspects(&self, error: &BuildError, left_out: &BTreeSet<usize>) -> Vec<usize> {
        let named = error.path.trim_start_matches("./");
        let is_named = |file: usize| {
            self.code.files[self.files[file].changed]
                .path()
                .ends_with(named)
        };
        let is_around_error = |file: usize, function: Option<usize>| {
            let ProbedFile { changed, sites, .. } = &self.files[file];
            let text = &self.code.files[*changed].diff.new;
            let whole = function.map(|function| &sites.functions[function].whole);
            is_named(file)
                && whole.is_some_and(|whole| {
                    Lines::new(text.line_at(whole.start), text.line_at(whole.end))
                        .contains(error.line)
                })
        };
        let mutants = || self.mutants().filter(|(id, _)| !left_out.contains(id));
        let probes = self
            .probes
            .iter()
            .enumerate()
            .filter(|(id, _)| !left_out.contains(id));
        let choices: [Vec<usize>; 3] = [
            mutants()
                .filter(|(_, mutant)| is_named(mutant.file) && mutant.mutation.line == error.line)
                .map(|(id, _)| id)
                .collect(),
            mutants()
                .filter(|(_, mutant)| is_around_error(mutant.file, mutant.mutation.function))
                .map(|(id, _)| id)
                .collect(),
            probes
                .filter(|(_, probe)| {
                    is_around_error(
                        probe.file,
                        self.files[probe.file].sites.sites[probe.site].function,
                    )
                })
                .map(|(id, _)| id)
                .collect(),
        ];
        choices
            .into_iter()
            .find(|ids| !ids.is_empty())
            .unwrap_or_default()
    }
}

/// For each function, the edits in it, and the edits of the file's constants that it names.
fn edits_that_bear_on_functions(
    changed: &ProductFile,
    language: Language,
    sites: &SiteMap,
) -> BTreeMap<usize, Vec<usize>> {
    let text = &changed.diff.new;
    let edits_in = |lines: Lines| {
        let edits = changed.diff.edits.iter().enumerate();
        // Lines that are deleted from a function's end stood just after what is left of it.
        let touches = move |edit: &crate::domain::diff::Edit| {
            changed.lines_of(edit).distance(lines) <= u32::from(edit.new.is_empty())
        };
        edits
            .filter(move |(_, edit)| touches(edit))
            .map(|(index, _)| index)
    };
    let mut edits_of_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    // In source order, so a constant that is made from a changed one counts as changed too.
    for symbol in symbols(language, text.content())
        .into_iter()
        .filter(|symbol| symbol.kind == SymbolKind::Value)
    {
        let names = text.lines(symbol.lines).flat_map(identifiers);
        let edits: BTreeSet<usize> = names
            .filter_map(|name| edits_of_name.get(name))
            .flatten()
            .copied()
            .chain(edits_in(symbol.lines))
            .collect();
        edits_of_name.insert(symbol.name, Vec::from_iter(edits));
    }
    let mut found = BTreeMap::new();
    for (index, function) in sites.functions.iter().enumerate() {
        let mut edits: Vec<usize> = edits_in(Lines::new(
            text.line_at(function.whole.start),
            text.line_at(function.whole.end),
        ))
        .collect();
        let names: BTreeSet<&str> = identifiers(&text.content()[function.whole.clone()]).collect();
        edits.extend(
            names
                .into_iter()
                .filter_map(|name| edits_of_name.get(name))
                .flatten(),
        );
        if !edits.is_empty() {
            found.insert(index, edits);
        }
    }
    found
}
