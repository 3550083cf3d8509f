//! Themes: TOML files that give each role a style.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;
use strum::EnumCount;

use crate::config::file::parse_toml;
use crate::config::variable;
use crate::error::{Error, Result};

const BUILT_IN: [(&str, &str); 5] = [
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    (
        "colour-blind",
        include_str!("../../themes/colour-blind.toml"),
    ),
    (
        "colour-blind-light",
        include_str!("../../themes/colour-blind-light.toml"),
    ),
];

/// Follows the terminal's background.
pub const AUTO: &str = "auto";
const INHERITANCE_LIMIT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, EnumCount, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum StyleRole {
    Text,
    Dim,
    Title,
    Accent,
    Border,
    FocusedBorder,
    Selection,
    SearchMatch,
    Good,
    Error,
    Warning,
    Note,
    Escalated,
    Added,
    Removed,
    AddedLine,
    RemovedLine,
    AddedWord,
    RemovedWord,
    FileHeader,
    LineNumber,
    Control,
    Keyword,
    String,
    Comment,
    Constant,
    Function,
    Type,
    Attribute,
    Code,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    inherits: Option<String>,
    #[serde(default)]
    styles: HashMap<StyleRole, Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    fg: Option<Colour>,
    bg: Option<Colour>,
    /// The nearest of 256 colours to a faint tint is a grey, so a theme can choose a better one.
    bg256: Option<u8>,
    bold: bool,
    dim: bool,
    italic: bool,
    underlined: bool,
    reversed: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Colour(Color);

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| {
            format!("`{text}` is not a colour; give a name, #rrggbb, or a number up to 255")
        })
    }
}

#[derive(Clone, Debug)]
pub struct Theme([Style; StyleRole::COUNT]);

impl Theme {
    /// A theme of the user's, from `themes/NAME.toml` in their settings folder, or a built-in one.
    pub fn load(name: &str, settings_folder: &Path) -> Result<Self> {
        let mut chain: Vec<File> = Vec::new();
        let spelled = |name: &str| name.to_lowercase().replace("color", "colour");
        let mut names = vec![spelled(if name == AUTO || variable("NO_COLOR").is_some() {
            "terminal"
        } else {
            name
        })];
        while let Some(name) = names.get(chain.len()) {
            let path = settings_folder
                .join("themes")
                .join(name)
                .with_extension("toml");
            // A user's theme can inherit from the built-in one that it replaces.
            let own = std::fs::read(&path)
                .ok()
                .filter(|_| !names[..chain.len()].contains(name));
            let built_in = || {
                BUILT_IN
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, text)| text.as_bytes())
            };
            let bytes = own
                .as_deref()
                .or_else(built_in)
                .filter(|_| chain.len() < INHERITANCE_LIMIT)
                .ok_or_else(|| {
                    Error::input(format!(
                        "there is no theme `{name}`, or it inherits from itself"
                    ))
                    .hint(format!(
                        "Choose auto, {}, or write {}.",
                        BUILT_IN.map(|(name, _)| name).join(", "),
                        path.display()
                    ))
                })?;
            let file: File = parse_toml(bytes, &path.display().to_string())?;
            let is_root = name == "terminal" && own.is_none();
            names.extend(
                file.inherits
                    .as_deref()
                    .map(spelled)
                    .or((!is_root).then(|| "terminal".into())),
            );
            chain.push(file);
        }
        let mut styles = [Style::new(); StyleRole::COUNT];
        let (is_plain, is_true) = (
            variable("NO_COLOR").is_some(),
            matches!(
                variable("COLORTERM").as_deref(),
                Some("truecolor" | "24bit")
            ),
        );
        for (role, written) in chain.iter().rev().flat_map(|file| &file.styles) {
            styles[*role as usize] = written.style(is_plain, is_true);
        }
        Ok(Self(styles))
    }

    pub fn span(&self, role: StyleRole, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self[role])
    }
}

impl std::ops::Index<StyleRole> for Theme {
    type Output = Style;

    fn index(&self, role: StyleRole) -> &Style {
        &self.0[role as usize]
    }
}

impl Written {
    fn style(&self, is_plain: bool, has_true_colour: bool) -> Style {
        let shown =
            |colour: Option<Colour>, chosen: Option<u8>| match colour.filter(|_| !is_plain)?.0 {
                Color::Rgb(r, g, b) if !has_true_colour => {
                    Some(Color::Indexed(chosen.unwrap_or_else(|| {
                        anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(r, g, b)).0
                    })))
                }
                colour => Some(colour),
            };
        let modifiers = [
            (self.bold, Modifier::BOLD),
            (self.dim, Modifier::DIM),
            (self.italic, Modifier::ITALIC),
            (self.underlined, Modifier::UNDERLINED),
            (self.reversed, Modifier::REVERSED),
        ];
        let add_modifier = modifiers
            .into_iter()
            .filter(|(is_on, _)| *is_on)
            .map(|(_, modifier)| modifier)
            .collect();
        Style {
            fg: shown(self.fg, None),
            bg: shown(self.bg, self.bg256),
            add_modifier,
            ..Style::new()
        }
    }
}
