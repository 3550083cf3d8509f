//! Moving through a list that is longer than the screen.

use super::action::Action;

/// Where a movement takes `index` in a list of `total` items, with `page` of them on screen. Any other action only
/// keeps the index inside the list.
pub fn move_index(index: usize, action: Action, total: usize, page: usize) -> usize {
    let half_page = (page / 2).max(1);
    let wanted = match action {
        Action::Down => index + 1,
        Action::Up => index.saturating_sub(1),
        Action::PageDown => index + half_page,
        Action::PageUp => index.saturating_sub(half_page),
        Action::Top => 0,
        Action::Bottom => total,
        _ => index,
    };
    wanted.min(total.saturating_sub(1))
}

/// Where a movement takes the first visible line of a text of `total` lines. The last page stays full.
pub fn scroll_text(top: usize, action: Action, total: usize, page: usize) -> usize {
    move_index(top, action, (total + 1).saturating_sub(page), page)
}

/// The first item to show, so that `selected` is near the middle of the page.
pub fn first_visible(selected: usize, total: usize, page: usize) -> usize {
    let centred = selected.saturating_sub(page.saturating_sub(1) / 2);
    centred.min(total.saturating_sub(page))
}

/// The index after or before `index`, going round at the ends.
pub fn cycle(index: usize, total: usize, is_forward: bool) -> usize {
    let step = if is_forward { 1 } else { total - 1 };
    (index + step) % total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn movements_stay_inside_the_list() {
        let cases = [
            (0, Action::Up, 0),
            (3, Action::Down, 4),
            (19, Action::Down, 19),
            (3, Action::PageDown, 8),
            (3, Action::PageUp, 0),
            (3, Action::Bottom, 19),
            (3, Action::Top, 0),
            (40, Action::Copy, 19),
        ];
        for (index, action, expected) in cases {
            assert_eq!(
                move_index(index, action, 20, 10),
                expected,
                "{action:?} from {index}"
            );
        }
        assert_eq!(move_index(0, Action::Down, 0, 10), 0);
    }

    #[test]
    fn a_text_scrolls_only_until_its_last_page() {
        assert_eq!(scroll_text(0, Action::Bottom, 25, 10), 15);
        assert_eq!(scroll_text(0, Action::Down, 5, 10), 0);
    }

    #[test]
    fn the_selection_is_kept_near_the_middle() {
        for (selected, expected) in [(0, 0), (2, 0), (10, 8), (19, 15)] {
            assert_eq!(first_visible(selected, 20, 5), expected, "{selected}");
        }
    }
}
