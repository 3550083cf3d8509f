//! Parses source code with tree-sitter.

pub mod doc_examples;
pub mod lock_files;
pub mod plain_functions;
pub mod probes;
#[cfg(test)]
mod properties;
mod python_lines;
pub mod rewrites;
pub mod rust_tests;
pub mod symbols;
pub mod test_names;
mod tokens;

use tree_sitter::{Node, Parser, Tree};

use crate::domain::path::extension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    Ruby,
}

impl Language {
    /// The language of a file, by its extension.
    pub fn of(path: &str) -> Option<Self> {
        Some(match extension(path).to_lowercase().as_str() {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" => Self::Cpp,
            "rb" => Self::Ruby,
            _ => return None,
        })
    }

    fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
        }
        .into()
    }

    /// Code with syntax errors still gives a tree. `None` means that the parser itself could not run.
    pub fn parse(self, source: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        if let Err(error) = parser.set_language(&self.grammar()) {
            tracing::debug!(language = ?self, %error, "the grammar does not fit this version of tree-sitter");
            return None;
        }
        parser.parse(source, None)
    }
}

/// `node` and everything in it, in source order. This does not recurse, so deep nesting cannot overflow the stack.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    let mut next = Some(node);
    std::iter::from_fn(move || {
        let current = next?;
        let mut moved = cursor.goto_first_child() || cursor.goto_next_sibling();
        while !moved && cursor.goto_parent() {
            moved = cursor.goto_next_sibling();
        }
        next = moved.then(|| cursor.node());
        Some(current)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_grammar_loads() {
        for extension in [
            "rs", "py", "js", "ts", "tsx", "go", "java", "c", "CPP", "rb",
        ] {
            let language = Language::of(&format!("a.{extension}")).unwrap();
            assert!(language.parse("").is_some(), "{extension}");
        }
        assert_eq!(Language::of("notes.txt"), None);
    }

    #[test]
    fn descendants_come_in_source_order() {
        let source = "a = f(b)";
        let tree = Language::Python.parse(source).unwrap();
        let leaves: Vec<&str> = descendants(tree.root_node())
            .filter(|node| node.child_count() == 0)
            .map(|node| &source[node.byte_range()])
            .collect();
        assert_eq!(leaves, ["a", "=", "f", "(", "b", ")"]);
    }
}
