//! A file as a list of tokens, each with its place in the syntax tree, and without the tokens that mean nothing.
//!
//! Those are a trailing comma, a semicolon that JavaScript would insert, and brackets around a whole value.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Language;
use super::python_lines::PythonLines;
use super::symbols::is_name_node;

/// A node whose kind has one of these in its name is text, in which white space counts.
const TEXT_KINDS: &[&str] = &[
    "string",
    "template_literal",
    "heredoc",
    "regex",
    "char",
    "subshell",
    "symbol",
];
const LISTS_OF_STRINGS: &[&str] = &["concatenated_string", "chained_string"];
/// Lists that mean the same with a trailing comma even if they have one item. A tuple does not.
#[rustfmt::skip]
const PLAIN_LISTS: &[&str] = &[
    "argument_list", "arguments", "parameters", "formal_parameters", "parameter_list", "list", "set", "dictionary",
    "array", "object", "array_expression", "field_initializer_list", "field_declaration_list", "enum_variant_list",
    "use_list", "named_imports", "export_clause", "object_pattern", "literal_value", "import_from_statement",
];
/// In Python and JavaScript, these take a whole value, so brackets around it do not group anything.
#[rustfmt::skip]
const TAKES_WHOLE_VALUE: &[&str] = &[
    "assignment", "augmented_assignment", "return_statement", "if_statement", "elif_clause", "while_statement",
    "assert_statement", "keyword_argument", "variable_declarator", "arrow_function",
];

#[derive(Clone, Copy, PartialEq)]
pub enum TokenClass {
    Name,
    Comment,
    /// A string that would mean the same in the other kind of quotes.
    PlainString,
    Other,
}

pub struct SyntaxToken<'a> {
    pub text: &'a str,
    pub class: TokenClass,
    /// A hash of its kind, and of the kinds of all the nodes around it.
    pub nesting: u64,
    /// How many nodes hold both this token and the one before it.
    pub shared_depth: usize,
    /// A line break or a blank line that the language gives a meaning comes before it.
    pub follows_break: bool,
    /// Its lines, counted from 0.
    pub rows: Range<u32>,
}

/// A node that the walk is inside.
#[derive(Clone, Copy, Default)]
struct OpenNode<'tree> {
    kind: &'tree str,
    nesting: u64,
    depth: usize,
    commas: usize,
    is_needless_bracket: bool,
}

struct TokenReader<'a, 'tree> {
    language: Language,
    source: &'a str,
    tokens: Vec<SyntaxToken<'a>>,
    /// Never empty: the first one stands for the file.
    open: Vec<OpenNode<'tree>>,
    /// The least depth that the walk has had since the last token.
    shared_depth: usize,
    /// The byte and the row up to which the source has been read.
    offset: usize,
    row: u32,
    python_lines: PythonLines<'a>,
}

/// The tokens of `source`, unless it has a syntax error. A node on none of the rows that `is_wanted` accepts is given
/// whole, as one token.
pub fn read_tokens<'a>(
    language: Language,
    source: &'a str,
    tree: &Tree,
    is_wanted: impl Fn(&Range<u32>) -> bool,
) -> Option<Vec<SyntaxToken<'a>>> {
    if tree.root_node().has_error() {
        return None;
    }
    let mut reader = TokenReader {
        language,
        source,
        tokens: Vec::new(),
        open: vec![OpenNode::default()],
        shared_depth: 0,
        offset: 0,
        row: 0,
        python_lines: PythonLines::new(language, source),
    };
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        reader.add_text_before(node.start_byte(), node.start_position().row as u32);
        if is_wanted(&rows_of(node)) && !is_text(node) && cursor.goto_first_child() {
            reader.enter(node);
            continue;
        }
        reader.add(node);
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                reader.add_text_before(source.len(), u32::MAX - 1);
                return (!reader.python_lines.has_error).then_some(reader.tokens);
            }
            reader.leave();
        }
    }
}

fn rows_of(node: Node<'_>) -> Range<u32> {
    let first = node.start_position().row as u32;
    let end = node.end_position();
    // A node that ends at column 0 has nothing on that row.
    first..(end.row as u32 + u32::from(end.column > 0)).max(first + 1)
}

fn is_text(node: Node<'_>) -> bool {
    let kind = node.kind();
    kind.ends_with("comment")
        || (TEXT_KINDS.iter().any(|part| kind.contains(part)) && !LISTS_OF_STRINGS.contains(&kind))
}

fn nested_in(outer: u64, node: Node<'_>) -> u64 {
    const LARGE_ODD_NUMBER: u64 = 0x9e37_79b9_7f4a_7c15;
    (outer.rotate_left(5) ^ (u64::from(node.kind_id()) + 1)).wrapping_mul(LARGE_ODD_NUMBER)
}

/// Whether a string has no quote besides those around it.
fn is_plain_string(text: &str) -> bool {
    let quotes = ['\'', '"'];
    let content = text.trim_start_matches(char::is_alphabetic);
    let Some(quote) = content
        .chars()
        .next()
        .filter(|first| quotes.contains(first))
    else {
        return false;
    };
    let content = content.trim_matches(quote);
    !content.contains(quotes) && !content.ends_with('\\')
}

impl<'tree> TokenReader<'_, 'tree> {
    fn parent(&self) -> OpenNode<'tree> {
        self.open[self.open.len() - 1]
    }

    fn is_javascript(&self) -> bool {
        matches!(
            self.language,
            Language::JavaScript | Language::TypeScript | Language::Tsx
        )
    }

    fn is_python_or_javascript(&self) -> bool {
        self.language == Language::Python || self.is_javascript()
    }

    fn enter(&mut self, node: Node<'tree>) {
        let parent = self.parent();
        let kind = node.kind();
        let is_needless_bracket = kind == "parenthesized_expression"
            && self.is_python_or_javascript()
            && TAKES_WHOLE_VALUE.contains(&parent.kind);
        self.open.push(if is_needless_bracket {
            OpenNode {
                kind,
                is_needless_bracket,
                ..parent
            }
        } else {
            OpenNode {
                kind,
                nesting: nested_in(parent.nesting, node),
                depth: parent.depth + 1,
                ..OpenNode::default()
            }
        });
    }

    fn leave(&mut self) {
        self.open.pop();
        self.shared_depth = self.shared_depth.min(self.parent().depth);
    }

    /// Text that no node covers still counts. So does a space between two parts of a line of JSX.
    fn add_text_before(&mut self, offset: usize, row: u32) {
        let text = self.source.get(self.offset..offset).unwrap_or_default();
        let is_jsx_space =
            self.parent().kind == "jsx_element" && !text.is_empty() && row == self.row;
        if is_jsx_space || !text.trim_ascii().is_empty() {
            self.push(
                self.offset..offset,
                TokenClass::Other,
                self.parent().nesting,
                self.row..row + 1,
                false,
            );
        }
        self.offset = self.offset.max(offset);
        self.row = row;
    }

    fn add(&mut self, node: Node<'_>) {
        let kind = node.kind();
        let text = &self.source[node.byte_range()];
        self.offset = node.end_byte();
        self.row = node.end_position().row as u32;
        let is_python_code = self.language == Language::Python && !node.is_extra();
        let starts_python_line = is_python_code
            && self
                .python_lines
                .add(self.source, node.start_byte(), node.end_byte());
        if matches!(kind, ")" | "]" | "}" | ">") {
            self.drop_trailing_comma();
        } else if kind == "," {
            let last = self.open.len() - 1;
            self.open[last].commas += 1;
        }
        if self.means_nothing(kind) || (!node.is_named() && text.trim_ascii().is_empty()) {
            // A bracket on a line of its own starts another statement.
            self.python_lines.has_error |= starts_python_line;
            return;
        }
        let class = if kind.ends_with("comment") {
            TokenClass::Comment
        } else if node.child_count() == 0 && is_name_node(node) && !self.is_key(kind) {
            TokenClass::Name
        } else if kind == "string" && self.is_python_or_javascript() && is_plain_string(text) {
            TokenClass::PlainString
        } else {
            TokenClass::Other
        };
        let follows_break = starts_python_line
            || self.breaks_javascript_line(text, node)
            || self.leaves_go_comment(node);
        self.push(
            node.byte_range(),
            class,
            nested_in(self.parent().nesting, node),
            rows_of(node),
            follows_break,
        );
    }

    /// Whether a line ends before this token, at a place where JavaScript gives that a meaning.
    fn breaks_javascript_line(&self, text: &str, node: Node<'_>) -> bool {
        let Some(previous) = self.tokens.last().filter(|_| self.is_javascript()) else {
            return false;
        };
        let matters = matches!(text, "=>" | "++" | "--")
            || matches!(
                previous.text,
                "return" | "throw" | "yield" | "break" | "continue" | "async"
            );
        matters && previous.rows.end <= rows_of(node).start
    }

    /// A key is data that others read, so it does not simply follow a rename.
    fn is_key(&self, kind: &str) -> bool {
        let parent = self.parent();
        let is_first_child = self.shared_depth < parent.depth;
        kind.starts_with("shorthand_")
            || (is_first_child && matches!(parent.kind, "pair" | "keyword_argument"))
    }

    /// In Go, a comment directly above a line can be a directive for that line.
    fn leaves_go_comment(&self, node: Node<'_>) -> bool {
        self.language == Language::Go
            && self.tokens.last().is_some_and(|previous| {
                previous.class == TokenClass::Comment && previous.rows.end < rows_of(node).start
            })
    }

    fn means_nothing(&self, kind: &str) -> bool {
        let parent = self.parent();
        match kind {
            "(" | ")" => parent.is_needless_bracket || parent.kind == "import_from_statement",
            ";" => {
                self.is_javascript() && !matches!(parent.kind, "for_statement" | "empty_statement")
            }
            "," => parent.kind == "match_arm",
            "line_continuation" => true,
            _ => false,
        }
    }

    /// Call this at the bracket that closes a list.
    fn drop_trailing_comma(&mut self) {
        let list = self.parent();
        // A Rust macro can give any token a meaning.
        let is_in_macro = list.kind.starts_with("token_")
            && !self.open.iter().any(|open| open.kind == "attribute");
        let may_end_in_comma =
            PLAIN_LISTS.contains(&list.kind) || (list.commas > 1 && !is_in_macro);
        let mut code = self
            .tokens
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, token)| token.class != TokenClass::Comment);
        // A comma that follows no item is an error or, in JavaScript, makes an array longer.
        if may_end_in_comma
            && let (Some((index, last)), Some((_, item))) = (code.next(), code.next())
            && last.text == ","
            && last.shared_depth == list.depth
            && !matches!(item.text, "," | "[" | "(" | "{")
        {
            self.tokens.remove(index);
        }
    }

    fn push(
        &mut self,
        bytes: Range<usize>,
        class: TokenClass,
        nesting: u64,
        rows: Range<u32>,
        follows_break: bool,
    ) {
        self.tokens.push(SyntaxToken {
            text: &self.source[bytes],
            class,
            nesting,
            shared_depth: self.shared_depth,
            rows,
            follows_break,
        });
        self.shared_depth = self.parent().depth;
    }
}
