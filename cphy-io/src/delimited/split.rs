//! Cuts rows into cells without copying them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// A row, borrowed from the stream.
pub(crate) struct Row<'a> {
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Whether a line end follows.
    pub terminated: bool,
    pub(super) text: &'a [u8],
    /// Where each cell ends.
    ends: &'a [u32],
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// A cell without its padding and quotes. It is empty beyond the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(column) else { return &[] };
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        match self.text[start as usize..end as usize].trim_ascii() {
            [b'"', quoted @ .., b'"'] => quoted.trim_ascii(),
            bare => bare,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(<[u8]>::is_empty)
    }

    /// Whether the row is not blank, a `#` comment or the fence of a code block.
    pub(super) fn has_content(&self) -> bool {
        let is_comment = matches!(self.text, [b'#'] | [b'#', b' ' | b'#', ..]);
        !is_comment && !self.text.starts_with(b"```") && !self.is_blank()
    }
}

#[derive(Clone)]
pub(super) struct Splitter {
    separator: u8,
    line: u64,
    ends: Vec<u32>,
}

impl Splitter {
    /// A quote that is not closed within this many bytes is damage, and must not swallow the
    /// rows after it.
    const MAX_QUOTED_BYTES: usize = 1 << 14;

    pub fn new(separator: u8) -> Self {
        Self { separator, line: 1, ends: Vec::new() }
    }

    pub fn with_separator(&self, separator: u8) -> Self {
        Self { line: self.line, ..Self::new(separator) }
    }

    /// Takes the next row off `rest`, if all of it is there. `is_last` says that no more follows.
    #[inline]
    pub fn next<'s, 'a: 's>(&'s mut self, rest: &mut &'a [u8], is_last: bool) -> Option<Row<'s>> {
        let input = *rest;
        let (length, cells, inner_lines) = match memchr::memchr3(b'\n', b'\r', b'"', input) {
            Some(stop) if input[stop] == b'"' => self.split_quoted(input, is_last)?,
            Some(stop) => (stop, self.split_plain(&input[..stop]), 0),
            None if is_last && !input.is_empty() => (input.len(), self.split_plain(input), 0),
            None => return None,
        };
        let (text, after) = input.split_at(length);
        *rest = match after {
            [] | [b'\r'] if !is_last => return None,
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => rest,
        };
        let line = self.line;
        self.line += 1 + inner_lines;
        Some(Row { line, terminated: !after.is_empty(), text, ends: &self.ends[..cells] })
    }

    /// The next row that has content.
    pub fn next_filled<'s, 'a: 's>(
        &'s mut self,
        rest: &mut &'a [u8],
        is_last: bool,
    ) -> Option<Row<'s>> {
        loop {
            let (mut here, line) = (*rest, self.line);
            if self.next(rest, is_last)?.has_content() {
                self.line = line;
                return self.next(&mut here, is_last);
            }
        }
    }

    /// Finds the separators 64 bytes at a time, and returns the number of cells.
    fn split_plain(&mut self, text: &[u8]) -> usize {
        let (blocks, tail) = text.as_chunks::<64>();
        let mut padded = [0; 64];
        padded[..tail.len()].copy_from_slice(tail);
        self.ends.clear();
        for (start, block) in (0_u32..).step_by(64).zip(blocks.iter().chain([&padded])) {
            let mut matches = dispatch!(Level::baseline(), simd => {
                u8x64::load_array_ref(simd, block).simd_eq(self.separator).to_bitmask()
            });
            self.ends.extend((0..matches.count_ones()).map(|_| {
                let end = start + matches.trailing_zeros();
                matches &= matches - 1;
                end
            }));
        }
        self.ends.push(text.len() as u32);
        self.ends.len()
    }

    /// Returns the row's length, its number of cells and the line ends within its quotes.
    fn split_quoted(&mut self, input: &[u8], is_last: bool) -> Option<(usize, usize, u64)> {
        self.ends.clear();
        let (mut at, mut inner_lines, mut opens_cell) = (0, 0, true);
        while let Some(&byte) = input.get(at).filter(|byte| !matches!(byte, b'\n' | b'\r')) {
            if byte == self.separator {
                self.ends.push(at as u32);
            } else if byte == b'"' && opens_cell {
                let quoted = &input[at + 1..input.len().min(at + Self::MAX_QUOTED_BYTES)];
                match closing_quote(quoted) {
                    Some(length) if self.ends_cell(&quoted[length + 1..]) => {
                        inner_lines += memchr::memchr_iter(b'\n', &quoted[..length]).count() as u64;
                        at += length + 1;
                    }
                    None if !is_last && input.len() < at + Self::MAX_QUOTED_BYTES => return None,
                    _ => {}
                }
            }
            opens_cell = byte == self.separator || opens_cell && byte == b' ';
            at += 1;
        }
        self.ends.push(at as u32);
        Some((at, self.ends.len(), inner_lines))
    }

    fn ends_cell(&self, after: &[u8]) -> bool {
        let next = after.iter().find(|&&byte| byte != b' ');
        next.is_none_or(|&byte| byte == self.separator || matches!(byte, b'\n' | b'\r'))
    }
}

/// The first quote that is not one of a doubled pair.
fn closing_quote(quoted: &[u8]) -> Option<usize> {
    let mut quotes = memchr::memchr_iter(b'"', quoted);
    loop {
        let at = quotes.next()?;
        if quoted.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        quotes.next();
    }
}
