//! Colours code on a thread of its own. It finds roles and not colours, so a change of theme costs nothing.
//!
//! Lines are first coloured from a nearby definition, which is quick and nearly always right. Once the reader
//! pauses, they are coloured again from the top of their file, which is exact.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use pulldown_cmark::{Event, Parser, Tag};
use syntect::highlighting::{
    Color, HighlightState, Highlighter, RangedHighlightIterator, StyleModifier, Theme, ThemeItem,
};
use syntect::parsing::{ParseState, ScopeStack, SyntaxReference, SyntaxSet};

use super::theme::StyleRole;
use crate::domain::diff::Text;
use crate::domain::path::{extension, file_name};

const PAUSE: Duration = Duration::from_millis(250);
/// How far above a line its definition is looked for.
const LOOK_BACK: u32 = 40;
/// Exact states are kept this many lines apart.
const CHECKPOINT: u32 = 64;
const EXACT_LIMIT: u32 = 30_000;
/// A longer line is left plain, since some grammars take quadratic time.
const LINE_LIMIT: usize = 1_500;
const TEXTS_KEPT: usize = 12;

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

/// Where each role starts in a line.
pub type Roles = Vec<(u32, StyleRole)>;

pub struct Wanted {
    pub path: String,
    pub text: Arc<Text>,
    /// Ascending.
    pub lines: Vec<u32>,
    /// Whether these are on screen, rather than just past it.
    pub is_visible: bool,
}

pub struct Coloured {
    pub text: Arc<Text>,
    pub lines: Vec<(u32, Roles)>,
}

#[derive(Clone)]
struct State {
    parse: ParseState,
    highlight: HighlightState,
    is_exact: bool,
}

/// What is known of one text: states by the line that they are ready for, and the lines coloured by a guess.
struct Progress {
    path: String,
    text: Arc<Text>,
    states: BTreeMap<u32, State>,
    guessed: Vec<u32>,
}

struct Painter<'a> {
    syntaxes: SyntaxSet,
    highlighter: Highlighter<'a>,
    texts: Vec<Progress>,
}

/// Serves requests until their sender is dropped. A newer request replaces one that is not finished.
pub fn serve(requests: &Receiver<Vec<Wanted>>, mut reply: impl FnMut(Vec<Coloured>)) {
    // The red channel of each colour carries a role.
    let carrying = |role: StyleRole| {
        Some(Color {
            r: role as u8,
            ..Color::BLACK
        })
    };
    let item = |(scopes, role): (&str, StyleRole)| {
        Some(ThemeItem {
            scope: scopes.parse().ok()?,
            style: StyleModifier {
                foreground: carrying(role),
                ..StyleModifier::default()
            },
        })
    };
    let theme = Theme {
        scopes: SCOPES.into_iter().filter_map(item).collect(),
        ..Theme::default()
    };
    let mut painter = Painter {
        syntaxes: two_face::syntax::extra_newlines(),
        highlighter: Highlighter::new(&theme),
        texts: Vec::new(),
    };
    let mut next = requests.recv().ok();
    while let Some(wanted) = next.take() {
        let wanted = requests.try_iter().last().unwrap_or(wanted);
        for group in wanted.chunk_by(|a, b| a.is_visible && b.is_visible) {
            reply(group.iter().map(|wanted| painter.colour(wanted)).collect());
            next = requests.try_recv().ok();
            if next.is_some() {
                break;
            }
        }
        next = next.or_else(|| match requests.recv_timeout(PAUSE) {
            Err(RecvTimeoutError::Timeout) => painter
                .correct(requests, &mut reply)
                .or_else(|| requests.recv().ok()),
            received => received.ok(),
        });
    }
}

impl Painter<'_> {
    fn syntax(&self, path: &str, text: &Text) -> Option<&SyntaxReference> {
        let by_name = [file_name(path), extension(path)]
            .into_iter()
            .find_map(|name| self.syntaxes.find_syntax_by_extension(name));
        by_name.or_else(|| {
            Some(text.line(1))
                .filter(|line| line.starts_with("#!") && line.len() < 200)
                .and_then(|line| self.syntaxes.find_syntax_by_first_line(line))
        })
    }

    fn colour(&mut self, wanted: &Wanted) -> Coloured {
        let Wanted {
            path, text, lines, ..
        } = wanted;
        if matches!(extension(path), "md" | "markdown" | "mdx") {
            return Coloured {
                text: text.clone(),
                lines: markdown(text, lines),
            };
        }
        let known = self
            .texts
            .iter()
            .position(|progress| Arc::ptr_eq(&progress.text, text))
            .map(|at| self.texts.remove(at));
        let mut progress = known.unwrap_or_else(|| Progress {
            path: path.clone(),
            text: text.clone(),
            states: BTreeMap::new(),
            guessed: Vec::new(),
        });
        let lines = lines
            .iter()
            .map(|line| {
                (
                    *line,
                    self.line(&mut progress, *line, definition_above(path, text, *line)),
                )
            })
            .collect();
        self.texts.insert(0, progress);
        self.texts.truncate(TEXTS_KEPT);
        Coloured {
            text: text.clone(),
            lines,
        }
    }

    /// Colours one line, going on from a known state if there is one at or after line `from`.
    fn line(&self, progress: &mut Progress, number: u32, from: u32) -> Roles {
        let known = progress
            .states
            .range(from.min(number.saturating_sub(LOOK_BACK))..=number)
            .rfind(|(_, state)| state.is_exact || from > 1)
            .map(|(at, _)| *at);
        let resumed = known.and_then(|at| {
            Some((
                at,
                if at % CHECKPOINT == 0 {
                    progress.states.get(&at)?.clone()
                } else {
                    progress.states.remove(&at)?
                },
            ))
        });
        let fresh = || {
            let parse = ParseState::new(self.syntax(&progress.path, &progress.text)?);
            Some((
                from,
                State {
                    parse,
                    highlight: HighlightState::new(&self.highlighter, ScopeStack::new()),
                    is_exact: from == 1,
                },
            ))
        };
        let Some((first, mut state)) = resumed.or_else(fresh) else {
            return Roles::new();
        };
        let mut roles = Roles::new();
        for at in first..=number {
            let line = Some(progress.text.raw_line(at))
                .filter(|line| line.len() <= LINE_LIMIT)
                .unwrap_or("\n");
            let changes = state
                .parse
                .parse_line(line, &self.syntaxes)
                .unwrap_or_default();
            let styled = RangedHighlightIterator::new(
                &mut state.highlight,
                &changes,
                line,
                &self.highlighter,
            );
            roles = styled
                .map(|(style, _, range)| {
                    (
                        range.start as u32,
                        StyleRole::from_repr(style.foreground.r).unwrap_or(StyleRole::Text),
                    )
                })
                .collect();
            if state.is_exact && (at + 1) % CHECKPOINT == 0 {
                progress.states.insert(at + 1, state.clone());
            }
        }
        roles.dedup_by_key(|(_, role)| *role);
        progress
            .guessed
            .extend((!state.is_exact && number <= EXACT_LIMIT).then_some(number));
        if state.is_exact || !progress.states.contains_key(&(number + 1)) {
            progress.states.insert(number + 1, state);
        }
        roles
    }

    /// Colours the guessed lines exactly, until they are done or a request arrives.
    fn correct(
        &mut self,
        requests: &Receiver<Vec<Wanted>>,
        reply: &mut impl FnMut(Vec<Coloured>),
    ) -> Option<Vec<Wanted>> {
        let mut texts = std::mem::take(&mut self.texts);
        let interruption = texts.iter_mut().find_map(|progress| {
            progress.guessed.sort_unstable_by(|a, b| b.cmp(a));
            let (mut lines, mut interruption) = (Vec::new(), None);
            while let Some(number) = progress
                .guessed
                .last()
                .copied()
                .filter(|_| interruption.is_none())
            {
                let reached = progress
                    .states
                    .range(..=number)
                    .rfind(|(_, state)| state.is_exact)
                    .map_or(1, |(at, _)| *at);
                let step = number.min(reached + CHECKPOINT);
                let roles = self.line(progress, step, 1);
                lines.extend(
                    progress
                        .guessed
                        .pop_if(|_| step == number)
                        .map(|number| (number, roles)),
                );
                interruption = requests.try_recv().ok();
            }
            if !lines.is_empty() {
                reply(vec![Coloured {
                    text: progress.text.clone(),
                    lines,
                }]);
            }
            interruption
        });
        self.texts = texts;
        interruption
    }
}

/// A line from which parsing is likely to start outside any string or comment.
fn definition_above(path: &str, text: &Text, line: u32) -> u32 {
    let is_python = matches!(extension(path), "py" | "pyi");
    let starts: &[&str] = if is_python {
        &["def ", "class ", "async def "]
    } else {
        &[
            "def ",
            "class ",
            "fn ",
            "pub ",
            "impl",
            "func ",
            "function ",
            "export ",
            "import ",
            "static ",
            "public ",
            "private ",
        ]
    };
    let is_definition = |at: &u32| {
        starts
            .iter()
            .any(|start| text.line(*at).trim_start().starts_with(start))
    };
    let from = line.saturating_sub(LOOK_BACK).max(1);
    let start = (from..=line)
        .rev()
        .find(is_definition)
        .unwrap_or(if from == 1 { 1 } else { line });
    // A long string or comment that is still open there is started from its beginning.
    let before = &text.content().as_bytes()[..text.offset_of(start)];
    let last = |mark: &str| memchr::memmem::rfind(before, mark.as_bytes());
    let opened = match is_python {
        true => {
            last("\"\"\"").filter(|_| memchr::memmem::find_iter(before, "\"\"\"").count() % 2 == 1)
        }
        false => last("/*").filter(|opened| Some(*opened) > last("*/")),
    };
    opened
        .map(|offset| text.line_at(offset))
        .filter(|opened| start - opened <= 10 * LOOK_BACK)
        .unwrap_or(start)
}

/// syntect's grammar for Markdown can take 80 ms for one line.
fn markdown(text: &Text, lines: &[u32]) -> Vec<(u32, Roles)> {
    let content = text.content();
    let end = lines.last().map_or(0, |last| text.offset_of(last + 1));
    let marked = Parser::new(content.get(..end).unwrap_or_default())
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Start(Tag::Heading { .. }) => Some((range, StyleRole::Keyword)),
            Event::Start(Tag::Strong) => Some((range, StyleRole::Title)),
            Event::Start(Tag::Link { .. }) => Some((range, StyleRole::Function)),
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => Some((range, StyleRole::Code)),
            Event::Start(Tag::HtmlBlock) => Some((range, StyleRole::Comment)),
            _ => None,
        });
    let mut marked: Vec<_> = marked.collect();
    marked.dedup_by(|inner, outer| inner.0.start < outer.0.end);
    let of_line = |number: &u32| {
        let start = text.offset_of(*number);
        let touching = marked[marked.partition_point(|(range, _)| range.end <= start)..]
            .iter()
            .take_while(|(range, _)| range.start < start + text.line(*number).len());
        (
            *number,
            touching
                .flat_map(|(range, role)| {
                    [
                        (range.start.saturating_sub(start) as u32, *role),
                        ((range.end - start) as u32, StyleRole::Text),
                    ]
                })
                .collect(),
        )
    };
    lines.iter().map(of_line).collect()
}
