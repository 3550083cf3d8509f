//! Python's rules for line breaks and indentation. The grammar accepts code that breaks them, and Python does not.

use super::Language;

#[derive(Default)]
pub struct PythonLines<'a> {
    /// The indentation of each open block, the innermost last.
    indents: Vec<&'a str>,
    open_brackets: usize,
    /// Where the last token ended.
    offset: usize,
    follows_colon: bool,
    pub has_error: bool,
}

impl<'a> PythonLines<'a> {
    pub fn new(language: Language, source: &str) -> Self {
        // A backslash by itself changes the indentation of the next line, or leaves the file unfinished.
        let has_error =
            language == Language::Python && source.lines().any(|line| line.trim() == "\\");
        Self {
            has_error,
            ..Self::default()
        }
    }

    /// Takes the next token that is not a comment or a backslash. Returns whether Python starts a statement's line
    /// with it.
    pub fn add(&mut self, source: &'a str, start: usize, end: usize) -> bool {
        let before = &source[self.offset.min(start)..start];
        let starts_line = self.open_brackets == 0 && breaks_line(before);
        if starts_line || self.offset == 0 {
            self.check_indent(before.rsplit('\n').next().unwrap_or_default());
        }
        let text = &source[start..end];
        match text {
            "(" | "[" | "{" => self.open_brackets += 1,
            ")" | "]" | "}" => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        self.follows_colon = text == ":";
        self.offset = end;
        starts_line
    }

    fn check_indent(&mut self, indent: &'a str) {
        let innermost = self.indents.last().copied().unwrap_or_default();
        if self.follows_colon {
            self.has_error |= indent == innermost || !indent.starts_with(innermost);
            self.indents.push(indent);
            return;
        }
        while self
            .indents
            .pop_if(|open| open.len() > indent.len())
            .is_some()
        {}
        self.has_error |= self.indents.last().copied().unwrap_or_default() != indent;
    }
}

/// Whether the text between two tokens has a line break that no backslash undoes.
fn breaks_line(between: &str) -> bool {
    between.split_inclusive('\n').any(|line| {
        line.ends_with('\n')
            && line
                .trim_start_matches([' ', '\t'])
                .trim_end_matches(['\r', '\n'])
                != "\\"
    })
}
