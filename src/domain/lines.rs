//! Ranges of lines, and the two sides of a diff.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Old,
    #[default]
    New,
}

/// An inclusive range of lines, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub start: u32,
    pub end: u32,
}

impl Lines {
    /// The ends may come in either order.
    pub fn new(one: u32, other: u32) -> Self {
        Self {
            start: one.min(other).max(1),
            end: one.max(other).max(1),
        }
    }

    pub fn count(self) -> usize {
        (self.end - self.start + 1) as usize
    }

    pub fn contains(self, line: u32) -> bool {
        (self.start..=self.end).contains(&line)
    }

    /// How many lines apart two ranges are: 0 when they overlap.
    pub fn distance(self, other: Self) -> u32 {
        let after = self.start.saturating_sub(other.end);
        let before = other.start.saturating_sub(self.end);
        after.max(before)
    }

    pub fn widened(self, by: u32) -> Self {
        Self::new(self.start.saturating_sub(by), self.end.saturating_add(by))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.start == self.end {
            write!(f, "{}", self.start)
        } else {
            write!(f, "{}-{}", self.start, self.end)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distance_is_the_same_in_both_directions() {
        for (start, end, expected) in [(1, 2, 3), (7, 9, 0), (8, 9, 1), (6, 6, 0)] {
            let other = Lines::new(start, end);
            assert_eq!(Lines::new(5, 7).distance(other), expected);
            assert_eq!(other.distance(Lines::new(7, 5)), expected);
        }
    }

    #[test]
    fn a_range_never_starts_before_line_one() {
        assert_eq!(Lines::new(0, 0).to_string(), "1");
        assert_eq!(Lines::new(2, 3).widened(5).to_string(), "1-8");
    }
}
