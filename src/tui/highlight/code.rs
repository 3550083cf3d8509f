//! Colours lines of code with syntect, and keeps the parser's states so that nearby lines are cheap.

use std::collections::BTreeMap;
use std::sync::Arc;

use syntect::highlighting::{
    Color, HighlightState, Highlighter, RangedHighlightIterator, StyleModifier, Theme, ThemeItem,
};
use syntect::parsing::{ParseState, ScopeStack, SyntaxReference, SyntaxSet};

use super::request::LineRoles;
use super::start_line::{self, MAX_LOOK_BACK};
use crate::domain::diff::Text;
use crate::domain::path::{RepoPath, extension, file_name};
use crate::tui::theme::StyleRole;

/// Exact states are kept this many lines apart.
const CHECKPOINT_INTERVAL: u32 = 64;
/// Lines after this one keep their guessed colours.
const LAST_EXACT_LINE: u32 = 30_000;
/// A longer line is left plain, because some grammars take quadratic time.
const MAX_LINE_BYTES: usize = 1_500;
const MAX_SHEBANG_BYTES: usize = 200;

/// The role for each list of syntect's scopes.
const SCOPES: [(&str, StyleRole); 9] = [
    (
        "keyword, storage, keyword.operator.word, keyword.operator.logical.python, entity.name.tag, variable.language",
        StyleRole::Keyword,
    ),
    (
        "keyword.operator, meta.interpolation, meta.template.expression, punctuation.separator",
        StyleRole::Text,
    ),
    ("string", StyleRole::String),
    (
        "comment, string.quoted.docstring, comment punctuation.separator",
        StyleRole::Comment,
    ),
    ("constant, support.constant", StyleRole::Constant),
    (
        "entity.name.function, support.function, variable.function, support.macro, meta.mapping.key string",
        StyleRole::Function,
    ),
    (
        "entity.name, support.type, support.class, entity.other.inherited-class",
        StyleRole::Type,
    ),
    (
        "entity.other.attribute-name, meta.annotation, variable.annotation",
        StyleRole::Attribute,
    ),
    ("markup.heading", StyleRole::Title),
];

/// A syntect theme whose colours carry roles: the red channel is the role's number.
pub fn role_theme() -> Theme {
    let mut theme = Theme::default();
    for (scopes, role) in SCOPES {
        let foreground = Some(Color {
            r: role as u8,
            ..Color::BLACK
        });
        theme.scopes.push(ThemeItem {
            scope: scopes
                .parse()
                .expect("the scopes are constants, which a test parses"),
            style: StyleModifier {
                foreground,
                ..StyleModifier::default()
            },
        });
    }
    theme
}

#[derive(Clone)]
struct ParserState {
    parse: ParseState,
    highlight: HighlightState,
    /// Parsing began at the first line.
    is_exact: bool,
}

/// What is known of one text.
pub struct ParsedText {
    path: RepoPath,
    pub text: Arc<Text>,
    /// Each state is under the number of the line that it would parse next.
    states: BTreeMap<u32, ParserState>,
    /// The lines that were coloured by a guess.
    pub guessed: Vec<u32>,
}

impl ParsedText {
    pub fn new(path: RepoPath, text: Arc<Text>) -> Self {
        Self {
            path,
            text,
            states: BTreeMap::new(),
            guessed: Vec::new(),
        }
    }

    /// The nearest kept state from which to reach line `number`, with the line that it parses next.
    fn take_state(&mut self, number: u32, start: u32) -> Option<(u32, ParserState)> {
        let earliest = start.min(number.saturating_sub(MAX_LOOK_BACK));
        let must_be_exact = start == 1;
        let (&line, state) = self
            .states
            .range(earliest..=number)
            .rfind(|(_, state)| state.is_exact || !must_be_exact)?;
        if line % CHECKPOINT_INTERVAL == 0 {
            return Some((line, state.clone()));
        }
        self.states.remove_entry(&line)
    }
}

pub struct CodeColourer<'a> {
    syntaxes: SyntaxSet,
    highlighter: Highlighter<'a>,
}

impl<'a> CodeColourer<'a> {
    pub fn new(theme: &'a Theme) -> Self {
        Self {
            syntaxes: two_face::syntax::extra_newlines(),
            highlighter: Highlighter::new(theme),
        }
    }

    /// Colours a line quickly, by a guess if no exact state is near.
    pub fn colour(&self, parsed: &mut ParsedText, number: u32) -> LineRoles {
        let start = start_line::find(&parsed.path, &parsed.text, number);
        self.colour_from(parsed, number, start)
    }

    /// Parses a limited number of lines towards line `number`. Returns its exact roles once it is reached.
    pub fn advance_exactly(&self, parsed: &mut ParsedText, number: u32) -> Option<LineRoles> {
        let last_exact = parsed
            .states
            .range(..=number)
            .rfind(|(_, state)| state.is_exact);
        let reached = last_exact.map_or(1, |(line, _)| *line);
        let next = number.min(reached + CHECKPOINT_INTERVAL);
        let roles = self.colour_from(parsed, next, 1);
        (next == number).then_some(roles)
    }

    /// Colours line `number`, going on from a kept state if one is near, and otherwise from line `start`.
    fn colour_from(&self, parsed: &mut ParsedText, number: u32, start: u32) -> LineRoles {
        let (first, mut state) = if let Some(kept) = parsed.take_state(number, start) {
            kept
        } else if let Some(syntax) = self.syntax(&parsed.path, &parsed.text) {
            (start, self.initial_state(syntax, start == 1))
        } else {
            return LineRoles::new();
        };
        let mut roles = LineRoles::new();
        for line in first..=number {
            roles = self.parse_line(&mut state, parsed.text.raw_line(line));
            if state.is_exact && (line + 1) % CHECKPOINT_INTERVAL == 0 {
                parsed.states.insert(line + 1, state.clone());
            }
        }
        if !state.is_exact && number <= LAST_EXACT_LINE {
            parsed.guessed.push(number);
        }
        if state.is_exact || !parsed.states.contains_key(&(number + 1)) {
            parsed.states.insert(number + 1, state);
        }
        roles.dedup_by_key(|(_, role)| *role);
        roles
    }

    fn syntax(&self, path: &str, text: &Text) -> Option<&SyntaxReference> {
        for name in [file_name(path), extension(path)] {
            if let Some(syntax) = self.syntaxes.find_syntax_by_extension(name) {
                return Some(syntax);
            }
        }
        let first_line = text.line(1);
        if first_line.starts_with("#!") && first_line.len() < MAX_SHEBANG_BYTES {
            return self.syntaxes.find_syntax_by_first_line(first_line);
        }
        None
    }

    fn initial_state(&self, syntax: &SyntaxReference, is_exact: bool) -> ParserState {
        ParserState {
            parse: ParseState::new(syntax),
            highlight: HighlightState::new(&self.highlighter, ScopeStack::new()),
            is_exact,
        }
    }

    fn parse_line(&self, state: &mut ParserState, line: &str) -> LineRoles {
        let line = if line.len() <= MAX_LINE_BYTES {
            line
        } else {
            "\n"
        };
        let changes = state
            .parse
            .parse_line(line, &self.syntaxes)
            .unwrap_or_else(|error| {
                tracing::debug!(%error, "a line was left without syntax colours");
                Default::default()
            });
        let mut roles = LineRoles::new();
        for (style, _, range) in
            RangedHighlightIterator::new(&mut state.highlight, &changes, line, &self.highlighter)
        {
            let role = StyleRole::from_repr(style.foreground.r).unwrap_or(StyleRole::Text);
            roles.push((range.start as u32, role));
        }
        roles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_guess_is_corrected_from_the_top() {
        // The string starts too far up for a guess to see it.
        let source = format!("const A: &str = \"\n{}let b;\n\";\n", "text\n".repeat(100));
        let mut parsed = ParsedText::new("a.rs".into(), Arc::new(Text::new(source)));
        let theme = role_theme();
        let colourer = CodeColourer::new(&theme);

        assert_eq!(
            colourer.colour(&mut parsed, 102)[0],
            (0, StyleRole::Keyword)
        );
        assert_eq!(parsed.guessed, [102]);
        assert_eq!(colourer.advance_exactly(&mut parsed, 102), None);
        assert_eq!(
            colourer.advance_exactly(&mut parsed, 102),
            Some(vec![(0, StyleRole::String)])
        );
    }
}
