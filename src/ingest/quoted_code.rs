//! Finds the code that a report quotes, for a report that was made on another commit than the change's head.

use crate::domain::diff::Text;
use crate::domain::text::one_line;

/// The line nearest to `stated` that has `quote`, which may be only part of a line. `None` if no line has it.
pub(super) fn line_with(quote: &str, text: &Text, stated: u32) -> Option<u32> {
    // A tool may have changed tabs to spaces, or left out the indentation.
    let quote = one_line(quote);
    let has_quote = |number: &u32| {
        (1..=text.len()).contains(number) && one_line(text.line(*number)).contains(&quote)
    };
    let stated = stated.min(text.len());
    let outwards =
        (0..text.len()).flat_map(|distance| [stated + distance, stated.saturating_sub(distance)]);
    outwards.into_iter().find(has_quote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_line_with_the_quote_is_found() {
        let text = Text::new("eval(x)\na\nb\n\tif  eval(x):\nc\n".into());
        assert_eq!(line_with("eval(x)", &text, 1), Some(1));
        assert_eq!(line_with("eval(x)", &text, 3), Some(4));
        assert_eq!(line_with("    if eval(x):", &text, 90), Some(4));
        assert_eq!(line_with("exec(x)", &text, 3), None);
    }
}
