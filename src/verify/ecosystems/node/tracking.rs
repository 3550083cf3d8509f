//! Rewriting a file of tests so that its calls into the project are recorded.

use std::collections::HashMap;

use tree_sitter::Node;

use crate::domain::path::{folder_of, join};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::syntax::probes::{Dialect, Insertion, insert};
use crate::syntax::{Language, descendants};
use crate::verify::probing::Import;

/// Runners and bundlers look for calls of these by name.
const RESERVED_NAMES: [&str; 4] = ["vi", "jest", "require", "eval"];

/// `source` with each callee passed through the recorder. A module's path is given from the repository's root.
pub fn with_tracked_calls(path: &str, source: &str, package_name: Option<&str>) -> Option<String> {
    let tree = Language::of(path)?.parse(source)?;
    let root = tree.root_node();
    let imports = project_imports(root, source, |specifier| {
        project_module(path, specifier, package_name)
    });
    let mut insertions = Dialect::JavaScript.link(root, source, &[], "");
    // The further arguments that tell the recorder how to write a name from the project.
    let describe = |text: &str| {
        let name = pattern!(r"^([\w$]+)(?:\.[\w$]+)*$").captures(text)?;
        Some(format!(
            ", {text:?}, {}",
            serde_json::json!(imports.get(&name[1])?)
        ))
    };
    let mut reserved_until = 0;
    for node in descendants(root) {
        // A table of tests passes a function on, and calls it by another name.
        let is_passed_on = node.parent().is_some_and(|parent| match parent.kind() {
            "arguments" | "array" => true,
            "pair" => parent.child_by_field_name("value") == Some(node),
            _ => false,
        });
        if let Some(description) = describe(&source[node.byte_range()])
            .filter(|_| is_passed_on && node.start_byte() >= reserved_until)
        {
            insertions.push(Insertion::new(
                node.byte_range(),
                "__tribunal().note(",
                format!("{description})"),
            ));
        }
        let callee = match node.kind() {
            "call_expression" => node.child_by_field_name("function"),
            "new_expression" => node.child_by_field_name("constructor"),
            _ => None,
        };
        let Some(callee) = callee.filter(|_| node.start_byte() >= reserved_until) else {
            continue;
        };
        let is_method_call =
            node.kind() == "call_expression" && callee.kind() == "member_expression";
        let tracked = callee
            .child_by_field_name("object")
            .filter(|_| is_method_call)
            .unwrap_or(callee);
        let text = &source[tracked.byte_range()];
        if RESERVED_NAMES.contains(&text) {
            reserved_until = node.end_byte();
            continue;
        }
        if matches!(tracked.kind(), "super" | "import" | "meta_property")
            || source[callee.byte_range()].contains("?.")
        {
            continue;
        }
        let source_of_name = describe(text).unwrap_or_default();
        let (opening, closing) = if node.kind() == "new_expression" {
            ("(", ")")
        } else {
            ("", "")
        };
        insertions.push(Insertion::new(
            tracked.byte_range(),
            format!("{opening}__tribunal().track("),
            format!("{source_of_name}){closing}"),
        ));
    }
    Some(insert(source, insertions))
}

/// `None` for a dependency, and for the tests' own helpers.
fn project_module(test_file: &str, specifier: &str, package_name: Option<&str>) -> Option<String> {
    if specifier.starts_with('.') {
        let path = join(folder_of(test_file), specifier);
        return (!FileRole::of(&path).is_test()).then(|| format!("./{path}"));
    }
    let is_own_package = package_name
        .and_then(|name| specifier.strip_prefix(name))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let is_alias = ["@/", "~/", "#", "src/"]
        .iter()
        .any(|prefix| specifier.starts_with(prefix));
    (is_own_package || is_alias).then(|| specifier.into())
}

/// What the file imports or requires from the project, by its own name for each.
fn project_imports(
    root: Node<'_>,
    source: &str,
    module_of: impl Fn(&str) -> Option<String>,
) -> HashMap<String, Import> {
    let text = |node: Node<'_>| &source[node.byte_range()];
    let field = |node: Node<'_>, name: &str| node.child_by_field_name(name).map(text);
    let mut imports = HashMap::new();
    let mut add = |module: &str, member: Option<&str>, local: &str| {
        let import = Import {
            module: module.into(),
            member: member.map(String::from),
            local: local.into(),
            found_in: None,
        };
        imports.insert(local.to_owned(), import);
    };
    for node in descendants(root) {
        if node.kind() == "import_statement"
            && let Some(module) =
                field(node, "source").and_then(|quoted| module_of(quoted.trim_matches(['"', '\''])))
        {
            for part in descendants(node) {
                match (part.kind(), part.parent().map(|parent| parent.kind())) {
                    ("identifier", Some("import_clause")) => {
                        add(&module, Some("default"), text(part))
                    }
                    ("identifier", Some("namespace_import")) => add(&module, None, text(part)),
                    ("import_specifier", _) => add(
                        &module,
                        field(part, "name"),
                        field(part, "alias").or(field(part, "name")).unwrap_or(""),
                    ),
                    _ => {}
                }
            }
        } else if node.kind() == "variable_declarator"
            && let Some(required) = field(node, "value").and_then(|value| {
                pattern!(r#"^require\(["'](.*?)["']\)(?:\.([\w$]+))?$"#).captures(value)
            })
            && let Some((module, target)) =
                module_of(&required[1]).zip(node.child_by_field_name("name"))
        {
            let member = required.get(2).map(|member| member.as_str());
            for part in descendants(target) {
                match part.kind() {
                    "identifier" if part == target => add(&module, member, text(part)),
                    "shorthand_property_identifier_pattern" if member.is_none() => {
                        add(&module, Some(text(part)), text(part))
                    }
                    "pair_pattern" if member.is_none() => add(
                        &module,
                        field(part, "key"),
                        field(part, "value").unwrap_or(""),
                    ),
                    _ => {}
                }
            }
        }
    }
    imports
}
