//! The public functions of a Rust or Go file that take only strings, numbers and booleans.
//! Any test can call one of those with no set-up.

use tree_sitter::Node;

use super::{Language, descendants};
use crate::domain::pattern::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PlainType {
    Text,
    Integer,
    Float,
    Boolean,
}

#[derive(Clone, Debug)]
pub struct PlainFunction {
    /// As code in the same file would call it.
    pub name: String,
    pub parameters: Vec<(String, PlainType)>,
    /// The offset of the brace that opens its body.
    pub body_start: usize,
}

pub fn plain_functions(path: &str, source: &str) -> Vec<PlainFunction> {
    let Some(tree) = Language::of(path).and_then(|language| language.parse(source)) else {
        return Vec::new();
    };
    functions_in(tree.root_node(), source, "")
}

/// `module` is the path from the file to `parent`, as in `inner::`.
fn functions_in(parent: Node<'_>, source: &str, module: &str) -> Vec<PlainFunction> {
    let text = |node: Node<'_>| &source[node.byte_range()];
    let mut functions = Vec::new();
    for item in unconditional_items(parent, source) {
        let field = |name: &str| item.child_by_field_name(name);
        match item.kind() {
            "function_declaration"
                if field("name").is_some_and(|name| text(name).starts_with(char::is_uppercase)) =>
            {
                functions.extend(plain_function(item, source, "", "result"));
            }
            "function_item" if text(item).starts_with("pub fn") => {
                functions.extend(plain_function(item, source, module, "return_type"))
            }
            "mod_item" if text(item).starts_with("pub mod") => {
                if let Some((name, body)) = field("name").zip(field("body")) {
                    functions.extend(functions_in(
                        body,
                        source,
                        &format!("{module}{}::", text(name)),
                    ));
                }
            }
            "impl_item" if field("type_parameters").is_none() => {
                let Some((owner, body)) = field("type")
                    .filter(|owner| owner.kind() == "type_identifier")
                    .zip(field("body"))
                else {
                    continue;
                };
                let (prefix, start) = match field("trait").map(text) {
                    None => (format!("{module}{}::", text(owner)), "pub fn"),
                    Some(name) if name.ends_with("FromStr") && module.is_empty() => {
                        (format!("<{module}{} as {name}>::", text(owner)), "fn")
                    }
                    Some(_) => continue,
                };
                let methods = unconditional_items(body, source)
                    .into_iter()
                    .filter(|method| text(*method).starts_with(start));
                functions.extend(
                    methods.filter_map(|method| {
                        plain_function(method, source, &prefix, "return_type")
                    }),
                );
            }
            _ => {}
        }
    }
    functions
}

/// The children of `parent` that have no `#[cfg]`.
fn unconditional_items<'tree>(parent: Node<'tree>, source: &str) -> Vec<Node<'tree>> {
    let (mut items, mut is_conditional) = (Vec::new(), false);
    for child in parent
        .named_children(&mut parent.walk())
        .filter(|child| !child.is_extra())
    {
        if child.kind() == "attribute_item" {
            is_conditional |= source[child.byte_range()].starts_with("#[cfg(");
        } else if !std::mem::take(&mut is_conditional) {
            items.push(child);
        }
    }
    items
}

fn plain_function(
    function: Node<'_>,
    source: &str,
    prefix: &str,
    result_field: &str,
) -> Option<PlainFunction> {
    let text = |node: Node<'_>| &source[node.byte_range()];
    // A hidden type may change with no caller the wiser.
    function
        .child_by_field_name(result_field)
        .filter(|result| !text(*result).contains("impl "))?;
    let list = function.child_by_field_name("parameters")?;
    let mut parameters = Vec::new();
    for parameter in list
        .named_children(&mut list.walk())
        .filter(|child| !child.is_extra())
    {
        let kind = plain_type(text(parameter.child_by_field_name("type")?))?;
        let names: Vec<Node<'_>> = descendants(parameter)
            .filter(|part| part.kind() == "identifier" && text(*part) != "_")
            .collect();
        if names.is_empty() || parameter.kind().starts_with("variadic") {
            return None;
        }
        parameters.extend(names.into_iter().map(|name| (text(name).to_owned(), kind)));
    }
    let is_generic = function.child_by_field_name("type_parameters").is_some();
    (!parameters.is_empty() && !is_generic).then_some(PlainFunction {
        name: format!("{prefix}{}", text(function.child_by_field_name("name")?)),
        parameters,
        body_start: function.child_by_field_name("body")?.start_byte(),
    })
}

fn plain_type(name: &str) -> Option<PlainType> {
    match name {
        "&str" | "String" | "string" => Some(PlainType::Text),
        "f32" | "f64" | "float32" | "float64" => Some(PlainType::Float),
        "bool" => Some(PlainType::Boolean),
        _ => pattern!(r"^(?:[iu](?:\d+|size)|u?int\d*)$")
            .is_match(name)
            .then_some(PlainType::Integer),
    }
}
