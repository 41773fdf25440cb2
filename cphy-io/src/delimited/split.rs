//! Cuts rows into cells without copying them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use crate::Error;

/// A row, borrowed from the stream.
pub(crate) struct Row<'a> {
    /// The line on which it starts, from 1.
    pub line: u64,
    /// The row, and perhaps more on either side.
    text: &'a [u8],
    /// Where in `text` each cell starts, and where one more would.
    starts: &'a [u32],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether a line end follows.
    pub fn is_terminated(&self) -> bool {
        self.starts[self.len()] as usize <= self.text.len()
    }

    /// The row as it is written.
    #[inline]
    pub(super) fn bytes(&self) -> &'a [u8] {
        &self.text[self.starts[0] as usize..self.starts[self.len()] as usize - 1]
    }

    /// A cell without its padding and quotes. It is empty beyond the end of the row.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> &'a [u8] {
        let Some(&[start, next]) = self.starts.get(column..column + 2) else { return &[] };
        match &self.text[start as usize..next as usize - 1] {
            bare @ [b'#'..=0xff, .., b'#'..=0xff] => bare,
            padded => match padded.trim_ascii() {
                [b'"', quoted @ .., b'"'] => quoted.trim_ascii(),
                bare => bare,
            },
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(<[u8]>::is_empty)
    }

    /// Whether the row is not blank, a `#` comment or the fence of a code block.
    #[inline]
    pub(super) fn has_content(&self) -> bool {
        match self.bytes() {
            [b'0'..=b'9', ..] => true,
            [b'#'] | [b'#', b' ' | b'#', ..] | [b'`', b'`', b'`', ..] => false,
            _ => !self.is_blank(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Splitter {
    separator: u8,
    line: u64,
    /// The starts of the cells, of one row or of many.
    starts: Vec<u32>,
    /// The index in `starts` that follows each line end.
    line_ends: Vec<u32>,
}

impl Splitter {
    /// A quote that is not closed within this many bytes is damage, and must not swallow the
    /// rows after it.
    const MAX_QUOTED_BYTES: usize = 1 << 14;

    pub fn new(separator: u8) -> Self {
        Self { separator, line: 1, starts: Vec::new(), line_ends: Vec::new() }
    }

    pub fn with_separator(&self, separator: u8) -> Self {
        Self { line: self.line, ..Self::new(separator) }
    }

    /// Takes the next row off `rest`, if all of it is there. `is_last` says that no more follows.
    pub fn next<'s, 'a: 's>(&'s mut self, rest: &mut &'a [u8], is_last: bool) -> Option<Row<'s>> {
        let text = Some(*rest).filter(|text| !text.is_empty())?;
        let (length, inner_lines) = self.split_row(text, is_last)?;
        *rest = match &text[length..] {
            [] | [b'\r'] if !is_last => return None,
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest => rest,
        };
        let line = self.line;
        self.line += 1 + inner_lines;
        Some(Row { line, text, starts: &self.starts })
    }

    /// Takes every whole row off `rest`, as [`next`](Self::next) would, and passes it to `visit`.
    #[inline]
    pub fn for_each(
        &mut self,
        rest: &mut &[u8],
        is_last: bool,
        mut visit: impl FnMut(&Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        loop {
            let text = *rest;
            dispatch!(Level::new(), simd => self.split_unquoted(simd, text));
            let mut first = 0;
            for &end in &self.line_ends {
                let starts =
                    &self.starts[std::mem::replace(&mut first, end as usize)..=end as usize];
                let next = starts[starts.len() - 1] as usize;
                let used = text.len() - rest.len();
                // The second half of a CR LF has been used already.
                if next > used {
                    let is_pair = text[next - 1] == b'\r' && text.get(next) == Some(&b'\n');
                    *rest = &text[next + usize::from(is_pair)..];
                    self.line += 1;
                    visit(&Row { line: self.line - 1, text, starts })?;
                }
            }
            match self.next(rest, is_last) {
                Some(row) => visit(&row)?,
                None => return Ok(()),
            }
        }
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

    /// Finds the cells and line ends before the first quote, 64 bytes at a time, and few enough to
    /// stay in the cache. It leaves the last byte alone, which may be half of a line end.
    #[inline(always)]
    fn split_unquoted(&mut self, simd: impl Simd, text: &[u8]) {
        const MAX_BLOCKS: usize = 256;
        let blocks = text[..text.len().saturating_sub(1)].as_chunks::<64>().0;
        let mut count = 1;
        self.line_ends.clear();
        self.starts.resize(self.starts.len().max(1), 0);
        self.starts[0] = 0;
        for (offset, block) in (1..).step_by(64).zip(blocks).take(MAX_BLOCKS) {
            let block = u8x64::load_array_ref(simd, block);
            let quotes = block.simd_eq(b'"').to_bitmask();
            let unquoted = quotes.wrapping_sub(1) & !quotes;
            let mut lines = (block.simd_eq(b'\n') | block.simd_eq(b'\r')).to_bitmask() & unquoted;
            let mut ends = block.simd_eq(self.separator).to_bitmask() & unquoted | lines;
            while lines != 0 {
                let earlier = ends & lines.wrapping_sub(1) & !lines;
                self.line_ends.push(count as u32 + earlier.count_ones());
                lines &= lines - 1;
            }
            if self.starts.len() < count + 64 {
                self.starts.resize(count + 64, 0);
            }
            // Writing eight at a time, wanted or not, leaves few branches to mispredict.
            let found = ends.count_ones() as usize;
            let groups = self.starts[count..count + 64].as_chunks_mut::<8>().0;
            for group in groups.iter_mut().take(found.div_ceil(8)) {
                for start in group {
                    *start = offset + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                }
            }
            count += found;
            if quotes != 0 {
                break;
            }
        }
    }

    /// Finds the cells of the first row. Returns its length and the line ends within its quotes.
    fn split_row(&mut self, input: &[u8], is_last: bool) -> Option<(usize, u64)> {
        self.starts.clear();
        self.starts.push(0);
        let (mut at, mut inner_lines, mut opens_cell) = (0, 0, true);
        while let Some(&byte) = input.get(at).filter(|byte| !matches!(byte, b'\n' | b'\r')) {
            if byte == self.separator {
                self.starts.push(at as u32 + 1);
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
        self.starts.push(at as u32 + 1);
        Some((at, inner_lines))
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
