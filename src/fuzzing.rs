//! Inputs for the property tests of parsers. `PROPTEST_CASES=100000` makes those tests search for longer.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// What is likely to upset a parser: wide characters, huge numbers, and the signs that give text its structure.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "é", "漢", "😀", "\u{feff}", "\u{a0}", "\r", "\n", "\r\n", "\t", " ", "    ", "0", "-1", "4294967295",
    "99999999999999999999", "\"", "'", "`", "\\", "(", ")", "[", "]", "{", "}", "<", ">", ":", ",", "=", "#", "$",
    "@", "/", "..", "*", "&", "|", "null",
];

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A few edits that can be made to any text.
#[derive(Clone, Debug)]
pub struct Damage(Vec<Edit>);

#[derive(Clone, Debug)]
struct Edit {
    at: Index,
    removed_bytes: usize,
    inserted: &'static str,
}

pub fn damage() -> impl Strategy<Value = Damage> {
    let removed_bytes = prop_oneof![4 => 0..3_usize, 2 => 3..40_usize, 1 => Just(usize::MAX)];
    let edit = (any::<Index>(), removed_bytes, select(PIECES)).prop_map(
        |(at, removed_bytes, inserted)| Edit {
            at,
            removed_bytes,
            inserted,
        },
    );
    prop::collection::vec(edit, 1..5).prop_map(Damage)
}

impl Damage {
    pub fn done_to(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for edit in &self.0 {
            let start = text.floor_char_boundary(edit.at.index(text.len() + 1));
            let end = text.floor_char_boundary(start.saturating_add(edit.removed_bytes));
            text.replace_range(start..end, edit.inserted);
        }
        text
    }
}

/// `text` in the ways that Windows saves it: with CRLF, with a byte-order mark too, and as UTF-16.
pub fn as_saved_on_windows(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [crlf.into(), marked.into(), utf16]
}
