//! Files that hold only types. No test loads them, so the type checker has to build them.

use std::path::Path;

use crate::domain::path::{RepoPath, below, extension, folders_above, join};
use crate::error::Result;
use crate::syntax::Language;
use crate::verify::context::RunContext;
use crate::verify::step::Step;
use crate::verify::workspace::TREE;

const COMPILER: &str = "node_modules/typescript/bin/tsc";

pub fn has_only_types(path: &str, source: &str) -> bool {
    if [".d.ts", ".d.mts", ".d.cts"]
        .iter()
        .any(|ending| path.ends_with(ending))
    {
        return true;
    }
    let Some(tree) = Language::TypeScript
        .parse(source)
        .filter(|_| matches!(extension(path), "ts" | "mts" | "cts"))
    else {
        return false;
    };
    let is_type = |node: tree_sitter::Node<'_>| {
        matches!(
            node.kind(),
            "type_alias_declaration" | "interface_declaration" | "ambient_declaration"
        )
    };
    let root = tree.root_node();
    root.named_children(&mut root.walk())
        .all(|node| match node.kind() {
            "comment" | "import_statement" => true,
            "export_statement" => {
                node.child_by_field_name("declaration").is_some_and(is_type)
                    || source[node.byte_range()].starts_with("export type")
            }
            _ => is_type(node),
        })
}

/// The changed files of types that the project's own compiler builds, and in which it finds no error.
pub fn build_changed_types(context: &mut RunContext<'_>, root: &str) -> Result<Vec<RepoPath>> {
    let (files, workspace) = (context.files(), context.workspace());
    let mut changed = Vec::new();
    for file in context
        .side
        .changed_since_build
        .iter()
        .filter(|file| file.new.is_some() && below(root, &file.path).is_some())
    {
        if extension(&file.path).ends_with("ts")
            && has_only_types(&file.path, &files.text(&file.path)?)
        {
            changed.push(file.path.clone());
        }
    }
    let mut built = Vec::new();
    while let Some(path) = changed.pop() {
        // A borrowed package is a link that leads out of the workspace, so only the link itself can be looked for.
        let has_compiler = |folder: &&str| {
            workspace
                .list(Path::new(TREE).join(folder).join("node_modules"))
                .is_ok_and(|entries| entries.iter().any(|entry| entry.ends_with("typescript")))
        };
        let Some(compiler_folder) = folders_above(&path).find(has_compiler) else {
            continue;
        };
        let step = Step::new("", ["node"])
            .arg(workspace.sandbox_tree_path(&join(compiler_folder, COMPILER)))
            .args(["--noEmit", "--listFiles", "--pretty", "false"]);
        let step = match folders_above(&path)
            .map(|folder| join(folder, "tsconfig.json"))
            .find(|settings| files.has(settings))
        {
            Some(settings) => step.args(["--project", &settings]),
            None => step
                .args(["--target", "esnext", "--module", "nodenext"])
                .arg(workspace.sandbox_tree_path(&path)),
        };
        let (mut listed, mut with_errors) = (Vec::new(), Vec::new());
        context.run_reading(step, |line| {
            if line.starts_with('/') {
                listed.extend(workspace.repo_path(line));
                return None;
            }
            with_errors.extend(line.split_once('(').map(|(file, _)| RepoPath::from(file)));
            Some(line.into())
        })?;
        let checked: Vec<RepoPath> = changed
            .extract_if(.., |other| listed.contains(other))
            .chain([path])
            .collect();
        built.extend(
            checked
                .into_iter()
                .filter(|path| listed.contains(path) && !with_errors.contains(path)),
        );
    }
    Ok(built)
}

#[cfg(test)]
mod tests {
    use super::has_only_types;

    #[test]
    fn a_file_of_types_has_no_code_that_runs() {
        let cases = [
            (
                "a.ts",
                "import type { B } from './b';\nexport interface A { b: B }\ntype C = 1;\nexport type { C };",
                true,
            ),
            ("a.d.ts", "export function f(): void;", true),
            ("a.ts", "export type A = 1;\nexport const a = 1;", false),
            ("a.ts", "export * from './b';", false),
        ];
        for (path, source, expected) in cases {
            assert_eq!(has_only_types(path, source), expected, "{source}");
        }
    }
}
