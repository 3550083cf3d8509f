//! Themes: TOML files that give a style to each *role*, which is a purpose such as "error" or "added line".

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use serde::Deserialize;
use strum::EnumCount;

use crate::config::file::parse_toml;
use crate::config::variable;
use crate::error::{Error, Result};

/// Marks a changed line that no test ran.
pub const MISSED_MARK: &str = "░";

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

/// The setting that chooses a theme by the terminal's background.
pub const AUTO: &str = "auto";
/// Every other theme inherits from this one in the end.
const ROOT_THEME: &str = "terminal";
const MAX_INHERITANCE_DEPTH: usize = 8;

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
struct ThemeFile {
    inherits: Option<String>,
    #[serde(default)]
    styles: HashMap<StyleRole, StyleEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StyleEntry {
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

#[derive(Clone, Debug, PartialEq)]
pub struct Theme([Style; StyleRole::COUNT]);

/// Which colours may be sent to the terminal.
#[derive(Clone, Copy, PartialEq)]
enum ColourSupport {
    None,
    Indexed,
    TrueColour,
}

impl ColourSupport {
    fn from_environment() -> Self {
        if variable("NO_COLOR").is_some() {
            Self::None
        } else if matches!(
            variable("COLORTERM").as_deref(),
            Some("truecolor" | "24bit")
        ) {
            Self::TrueColour
        } else {
            Self::Indexed
        }
    }

    /// `indexed` is the theme's own choice among the 256 colours, if it makes one.
    fn convert(self, colour: Option<Colour>, indexed: Option<u8>) -> Option<Color> {
        match (self, colour?.0) {
            (Self::None, _) => None,
            (Self::Indexed, Color::Rgb(red, green, blue)) => {
                let nearest = anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(red, green, blue)).0;
                Some(Color::Indexed(indexed.unwrap_or(nearest)))
            }
            (_, colour) => Some(colour),
        }
    }
}

impl Theme {
    /// Loads the user's `themes/NAME.toml` from their settings folder, or else the built-in theme of that name.
    pub fn load(name: &str, settings_folder: &Path) -> Result<Self> {
        let support = ColourSupport::from_environment();
        let name = if name == AUTO || support == ColourSupport::None {
            ROOT_THEME
        } else {
            name
        };
        let mut styles = [Style::new(); StyleRole::COUNT];
        for file in read_with_ancestors(name, settings_folder)?.iter().rev() {
            for (role, entry) in &file.styles {
                styles[*role as usize] = entry.style(support);
            }
        }
        Ok(Self(styles))
    }

    pub fn span(&self, role: StyleRole, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self[role])
    }

    /// A line of one span.
    pub fn line(&self, role: StyleRole, text: impl Into<String>) -> Line<'static> {
        self.span(role, text).into()
    }
}

impl std::ops::Index<StyleRole> for Theme {
    type Output = Style;

    fn index(&self, role: StyleRole) -> &Style {
        &self.0[role as usize]
    }
}

/// The theme's file, then the file that it inherits from, and so on up to the built-in root theme.
fn read_with_ancestors(name: &str, settings_folder: &Path) -> Result<Vec<ThemeFile>> {
    let mut files = Vec::new();
    let mut names_read: Vec<String> = Vec::new();
    let mut name = normal_name(name);
    loop {
        let path = settings_folder
            .join("themes")
            .join(&name)
            .with_extension("toml");
        // A name that comes up again means the built-in theme, so a user's theme can inherit from the one it replaces.
        let users_theme = if names_read.contains(&name) {
            None
        } else {
            read_if_present(&path)?
        };
        let bytes = match users_theme.as_deref().or(built_in(&name)) {
            Some(bytes) if files.len() < MAX_INHERITANCE_DEPTH => bytes,
            _ => return Err(no_such_theme(&name, &path)),
        };
        let file: ThemeFile = parse_toml(bytes, &path.display().to_string())?;
        let parent = normal_name(file.inherits.as_deref().unwrap_or(ROOT_THEME));
        files.push(file);
        if name == ROOT_THEME && users_theme.is_none() {
            return Ok(files);
        }
        names_read.push(name);
        name = parent;
    }
}

fn normal_name(name: &str) -> String {
    name.to_lowercase().replace("color", "colour")
}

fn built_in(name: &str) -> Option<&'static [u8]> {
    let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
    Some(text.as_bytes())
}

fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs_err::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

fn no_such_theme(name: &str, path: &Path) -> Error {
    let built_in_names = BUILT_IN.map(|(name, _)| name).join(", ");
    Error::input(format!(
        "there is no theme `{name}`, or it inherits from itself"
    ))
    .hint(format!(
        "Choose auto, {built_in_names}, or write {}.",
        path.display()
    ))
}

impl StyleEntry {
    fn style(&self, support: ColourSupport) -> Style {
        let mut modifiers = Modifier::empty();
        modifiers.set(Modifier::BOLD, self.bold);
        modifiers.set(Modifier::DIM, self.dim);
        modifiers.set(Modifier::ITALIC, self.italic);
        modifiers.set(Modifier::UNDERLINED, self.underlined);
        modifiers.set(Modifier::REVERSED, self.reversed);
        Style {
            fg: support.convert(self.fg, None),
            bg: support.convert(self.bg, self.bg256),
            add_modifier: modifiers,
            ..Style::new()
        }
    }
}

#[cfg(test)]
impl Theme {
    /// A theme in which no role has a style.
    pub fn unstyled() -> Self {
        Self([Style::new(); StyleRole::COUNT])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_is_reduced_to_what_the_terminal_shows() {
        let red = Color::Rgb(255, 0, 0);
        let cases = [
            (ColourSupport::TrueColour, Some(52), Some(red)),
            (ColourSupport::Indexed, None, Some(Color::Indexed(196))),
            (ColourSupport::Indexed, Some(52), Some(Color::Indexed(52))),
            (ColourSupport::None, Some(52), None),
        ];
        for (support, indexed, expected) in cases {
            assert_eq!(support.convert(Some(Colour(red)), indexed), expected);
        }
    }

    #[test]
    fn a_theme_can_inherit_from_the_built_in_one_of_its_name_but_not_from_itself() {
        let folder = tempfile::tempdir().unwrap();
        let themes = folder.path().join("themes");
        std::fs::create_dir(&themes).unwrap();
        for name in ["terminal", "mine"] {
            std::fs::write(
                themes.join(format!("{name}.toml")),
                format!("inherits = '{name}'"),
            )
            .unwrap();
        }
        assert_eq!(
            read_with_ancestors("terminal", folder.path())
                .unwrap()
                .len(),
            2
        );
        assert!(read_with_ancestors("mine", folder.path()).is_err());
    }
}
