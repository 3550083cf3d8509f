//! Finds code that was removed in one place and added, byte for byte, in another.
//!
//! A *block* is a stretch of such lines. Blocks that follow each other closely at both ends make one *move*, and what
//! lies between them was edited on the way.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use crate::domain::lines::Lines;

/// A block must have a line with this many letters and digits. A line such as `}` is found everywhere.
const MIN_DISTINCTIVE_CHARACTERS: usize = 6;
/// Fewer distinctive lines than this can match by chance, and are quickly read.
const MIN_DISTINCTIVE_LINES: usize = 5;
const MAX_LINES_BETWEEN_BLOCKS: u32 = 10;
/// How many copies of a line are tried as the start of its block.
const MAX_COPIES_TRIED: usize = 32;

/// What is kept of a changed line, so that a large change need not be held in memory.
#[derive(Clone, Copy)]
pub struct LineSummary {
    pub number: u32,
    pub is_blank: bool,
    hash: u64,
    is_distinctive: bool,
}

impl LineSummary {
    pub fn new(number: u32, line: &str) -> Self {
        // The keys are random, so that nobody can prepare two lines with one hash.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self {
            number,
            is_blank: line.trim_start().is_empty(),
            hash: HASHER.hash_one(line),

            is_distinctive: line
                .chars()
                .filter(|c| c.is_alphanumeric())
                .nth(MIN_DISTINCTIVE_CHARACTERS - 1)
                .is_some(),
        }
    }
}

/// The changed lines of one file, each side in order.
#[derive(Default)]
pub struct LineSummaries {
    pub removed: Vec<LineSummary>,
    pub added: Vec<LineSummary>,
}

pub struct MovedBlock {
    pub old: Lines,
    pub new: Lines,
}

/// Files are named by their indices in the list that was searched.
pub struct CodeMove {
    pub from_file: usize,
    pub to_file: usize,
    pub blocks: Vec<MovedBlock>,
}

/// A block, by the indices of its first lines in their files' summaries.
#[derive(Clone, Copy)]
struct BlockMatch {
    from_file: usize,
    removed: usize,
    added: usize,
    length: usize,
}

struct MoveFinder<'a> {
    files: &'a [&'a LineSummaries],
    /// For each distinctive removed line, its hash, its file and its index there. Sorted.
    removed_by_hash: Vec<(u64, u32, u32)>,
    /// A removed line moves to one place only. A second copy is new code.
    is_taken: Vec<Vec<bool>>,
}

pub fn find_moves(files: &[&LineSummaries]) -> Vec<CodeMove> {
    let mut finder = MoveFinder {
        files,
        removed_by_hash: Vec::new(),
        is_taken: files
            .iter()
            .map(|file| vec![false; file.removed.len()])
            .collect(),
    };
    for (file_index, file) in (0..).zip(files) {
        for (index, line) in (0..)
            .zip(&file.removed)
            .filter(|(_, line)| line.is_distinctive)
        {
            finder.removed_by_hash.push((line.hash, file_index, index));
        }
    }
    finder.removed_by_hash.sort_unstable();
    (0..files.len())
        .flat_map(|to_file| finder.moves_into(to_file))
        .collect()
}

impl MoveFinder<'_> {
    fn moves_into(&mut self, to_file: usize) -> Vec<CodeMove> {
        let added = &self.files[to_file].added;
        let mut moves = Vec::new();
        let mut blocks: Vec<BlockMatch> = Vec::new();
        let mut first_free = 0;
        for index in 0..added.len() {
            if index < first_free {
                continue;
            }
            let Some(block) = self.best_block(added, index, first_free, blocks.last()) else {
                continue;
            };
            if blocks
                .last()
                .is_some_and(|last| !self.continues(added, last, &block))
            {
                moves.extend(self.finish(to_file, std::mem::take(&mut blocks)));
            }
            first_free = block.added + block.length;
            self.set_taken(&block, true);
            blocks.push(block);
        }
        moves.extend(self.finish(to_file, blocks));
        moves
    }

    /// The block around the added line at `index`. One that continues the `previous` block wins, and then the longest.
    fn best_block(
        &self,
        added: &[LineSummary],
        index: usize,
        first_free: usize,
        previous: Option<&BlockMatch>,
    ) -> Option<BlockMatch> {
        let wanted = added[index].hash;
        let from_first_copy = &self.removed_by_hash[self
            .removed_by_hash
            .partition_point(|(hash, ..)| *hash < wanted)..];
        let copies =
            &from_first_copy[..from_first_copy.partition_point(|(hash, ..)| *hash == wanted)];
        // Where a line has many copies, those that follow the previous block are tried first.
        let after_previous = previous.map_or(0, |block| {
            copies.partition_point(|(_, file, line)| {
                (*file as usize, *line as usize) < (block.from_file, block.removed)
            })
        });
        let tried = copies[after_previous..]
            .iter()
            .chain(&copies[..after_previous])
            .take(MAX_COPIES_TRIED);
        tried
            .map(|(_, file, line)| (*file as usize, *line as usize))
            .filter(|(file, line)| !self.is_taken[*file][*line])
            .map(|(from_file, removed)| {
                self.extended(
                    added,
                    first_free,
                    BlockMatch {
                        from_file,
                        removed,
                        added: index,
                        length: 1,
                    },
                )
            })
            .max_by_key(|block| {
                (
                    previous.is_some_and(|previous| self.continues(added, previous, block)),
                    block.length,
                )
            })
    }

    fn extended(
        &self,
        added: &[LineSummary],
        first_free: usize,
        mut block: BlockMatch,
    ) -> BlockMatch {
        let removed = &self.files[block.from_file].removed;
        let is_taken = &self.is_taken[block.from_file];
        let are_neighbours = |lines: &[LineSummary], second: usize| {
            lines
                .get(second)
                .is_some_and(|line| line.number == lines[second - 1].number + 1)
        };
        let matches =
            |old: usize, new: usize| removed[old].hash == added[new].hash && !is_taken[old];
        while block.removed > 0
            && block.added > first_free
            && are_neighbours(removed, block.removed)
            && are_neighbours(added, block.added)
            && matches(block.removed - 1, block.added - 1)
        {
            block.removed -= 1;
            block.added -= 1;
            block.length += 1;
        }
        loop {
            let (old, new) = (block.removed + block.length, block.added + block.length);
            if !are_neighbours(removed, old) || !are_neighbours(added, new) || !matches(old, new) {
                return block;
            }
            block.length += 1;
        }
    }

    fn lines_of(&self, added: &[LineSummary], block: &BlockMatch) -> MovedBlock {
        let starting_at =
            |line: &LineSummary| Lines::new(line.number, line.number + block.length as u32 - 1);
        MovedBlock {
            old: starting_at(&self.files[block.from_file].removed[block.removed]),
            new: starting_at(&added[block.added]),
        }
    }

    fn continues(&self, added: &[LineSummary], previous: &BlockMatch, next: &BlockMatch) -> bool {
        let follows = |first: Lines, second: Lines| {
            (first.end + 1..=first.end + 1 + MAX_LINES_BETWEEN_BLOCKS).contains(&second.start)
        };
        let (first, second) = (self.lines_of(added, previous), self.lines_of(added, next));
        previous.from_file == next.from_file
            && follows(first.old, second.old)
            && follows(first.new, second.new)
    }

    fn set_taken(&mut self, block: &BlockMatch, is_taken: bool) {
        self.is_taken[block.from_file][block.removed..][..block.length].fill(is_taken);
    }

    /// Makes a move of `blocks` or, if they are not worth a fold, frees their lines again.
    fn finish(&mut self, to_file: usize, blocks: Vec<BlockMatch>) -> Option<CodeMove> {
        let from_file = blocks.first()?.from_file;
        let added = &self.files[to_file].added;
        let lines = blocks
            .iter()
            .flat_map(|block| &added[block.added..][..block.length]);
        if lines.filter(|line| line.is_distinctive).count() < MIN_DISTINCTIVE_LINES {
            for block in &blocks {
                self.set_taken(block, false);
            }
            return None;
        }
        Some(CodeMove {
            from_file,
            to_file,
            blocks: blocks
                .iter()
                .map(|block| self.lines_of(added, block))
                .collect(),
        })
    }
}
