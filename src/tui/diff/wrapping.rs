//! Where a long line of the diff breaks: after a space if it can, else after punctuation, and else anywhere.

use crate::domain::folds::candidates::is_name_character;
use crate::tui::text::{glyphs, is_plain_ascii};

#[derive(Clone, Copy)]
struct BreakPoint {
    glyph: usize,
    /// The cells of the row before it.
    column: usize,
}

/// The index of the first glyph of each row but the first.
pub fn wrap_points(line: &str, room: usize, tab_width: usize) -> Vec<usize> {
    let mut points = Vec::new();
    if line.len() <= room && is_plain_ascii(line) {
        return points;
    }
    let mut column = 0;
    let mut after_space = None;
    let mut after_punctuation = None;
    for (index, glyph) in glyphs(line, tab_width).enumerate() {
        let is_space = glyph.symbol == " ";
        if column + glyph.width > room {
            let here = BreakPoint {
                glyph: index,
                column,
            };
            let earlier = [after_space.take(), after_punctuation.take()]
                .into_iter()
                .flatten();
            let chosen = earlier
                .filter(|_| !is_space)
                .find(|point: &BreakPoint| point.column > room / 3)
                .unwrap_or(here);
            points.push(chosen.glyph);
            column -= chosen.column;
        }
        column += glyph.width;
        let after = Some(BreakPoint {
            glyph: index + 1,
            column,
        });
        if is_space {
            after_space = after;
        } else if !glyph.symbol.starts_with(is_name_character) {
            after_punctuation = after;
        }
    }
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_wraps_between_words_where_it_can() {
        let cases: [(&str, &[usize]); 7] = [
            ("", &[]),
            ("abcdefghi", &[]),
            ("abcdefghij", &[9]),
            ("some long words", &[9]),
            ("some longer words", &[5, 12]),
            ("call(argument)", &[5]),
            ("日本語日本", &[4]),
        ];
        for (line, expected) in cases {
            assert_eq!(wrap_points(line, 9, 4), expected, "{line:?}");
        }
    }
}
