//! Tables of text as people save them: finds the header and the dialect, then yields the rows.

mod heading;
mod number;
mod split;

use std::ops::ControlFlow;

pub(crate) use heading::{Heading, Unit};
pub(crate) use number::Cell;
pub(crate) use split::Row;
use split::Splitter;

use crate::limits::{self, MAX_COLUMNS, MAX_ROW_BYTES, MAX_SAMPLES};
use crate::source::Source;
use crate::{DecimalMark, Error, Excerpt, RowFault};

/// How much of the file is searched for the header and the decimal mark.
const PREVIEW_BYTES: usize = 1 << 16;
const PREVIEW_ROWS: usize = 100;
const SEPARATORS: [u8; 4] = *b"\t;,|";

/// The header, and what is needed to read the cells below it.
pub(crate) struct Header {
    pub headings: Vec<Heading>,
    /// `None` if the file does not show it.
    mark: Option<DecimalMark>,
}

impl Header {
    /// The whole header, for a message.
    pub fn excerpt(headings: &[Heading]) -> Excerpt {
        let names: Vec<&str> = headings.iter().map(|heading| heading.text.as_str()).collect();
        Excerpt::new(names.join(", "))
    }

    pub fn name(&self, column: usize) -> Excerpt {
        Excerpt::new(&self.headings[column].text)
    }

    /// What `column` of `row` holds.
    #[inline(always)]
    pub fn cell(&self, row: &Row, column: usize) -> Cell {
        number::parse(row.cell(column), self.mark)
    }

    /// The finite number in `column`.
    #[inline(always)]
    pub fn number(&self, row: &Row, column: usize) -> Result<f64, Stop> {
        match self.cell(row, column) {
            Cell::Number(value) => Ok(value),
            other => Err(self.refuse(row, column, other)),
        }
    }

    /// Why `cell`, which is in `column`, is no number. Ambiguity stops the reading.
    #[cold]
    pub fn refuse(&self, row: &Row, column: usize, cell: Cell) -> Stop {
        let text = || Excerpt::new(row.cell(column));
        match cell {
            Cell::Missing => RowFault::Missing { column: self.name(column) }.into(),
            Cell::Ambiguous => {
                let remedy = "the comma may mark decimals or thousands; set decimal_mark";
                Error::Ambiguous { line: row.line, text: text(), remedy }.into()
            }
            _ => RowFault::NotANumber { column: self.name(column), text: text() }.into(),
        }
    }

    /// Checks that `row` lines up with the header. Spreadsheets leave out empty cells at the end
    /// of a row, which does no harm once the cell in `last_needed` is seen to be whole.
    #[inline(always)]
    pub fn check_width(&self, row: &Row, last_needed: usize) -> Result<(), RowFault> {
        let (expected, found) = (self.headings.len(), row.len());
        if found == expected {
            Ok(())
        } else if found < expected && !row.is_terminated() {
            Err(RowFault::Truncated)
        } else if found < expected.min(last_needed + 2)
            || (expected..found).any(|column| !row.cell(column).is_empty())
        {
            Err(RowFault::Width { expected, found })
        } else {
            Ok(())
        }
    }
}

/// Why reading a row stopped: a fault of its own, or one of the whole file. The box keeps the
/// result of a sound row in registers.
pub(crate) struct Stop(Box<Result<RowFault, Error>>);

impl Stop {
    pub fn into_fault(self) -> Result<RowFault, Error> {
        *self.0
    }
}

impl From<RowFault> for Stop {
    #[cold]
    fn from(fault: RowFault) -> Self {
        Self(Box::new(Ok(fault)))
    }
}

impl From<Error> for Stop {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Err(error)))
    }
}

/// The rows below the header.
pub(crate) struct Body<'a> {
    source: Source<'a>,
    splitter: Splitter,
}

impl Body<'_> {
    /// Passes each row that is neither blank nor a comment to `visit`.
    pub fn for_each(
        mut self,
        mut visit: impl FnMut(&Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut rows = 0;
        loop {
            let is_last = self.source.is_exhausted();
            let mut rest = self.source.window();
            self.splitter.for_each(
                &mut rest,
                is_last,
                #[inline(always)]
                |row| {
                    limits::check("bytes in a row", row.bytes().len(), MAX_ROW_BYTES)?;
                    if !row.has_content() {
                        return Ok(());
                    }
                    rows += 1;
                    limits::check("rows", rows, MAX_SAMPLES)?;
                    visit(row)
                },
            )?;
            if is_last {
                return if rows == 0 { Err(Error::NoRows) } else { Ok(()) };
            }
            let left = rest.len();
            limits::check("bytes in a row", left, MAX_ROW_BYTES)?;
            self.source.consume(self.source.window().len() - left);
            self.source.peek(2 * left + 1)?;
        }
    }
}

/// Finds the header: the first row that `fits`, given the next row of data, under any separator.
/// Failing that it is the first of the widest, of which the caller can say what it lacks.
pub(crate) fn open<'a>(
    mut source: Source<'a>,
    mark: Option<DecimalMark>,
    fits: &dyn Fn(&[Heading], Option<&Row>) -> bool,
) -> Result<(Header, Body<'a>), Error> {
    let first_row_ends = memchr::memchr2(b'\n', b'\r', source.peek(PREVIEW_BYTES)?).is_some();
    if !first_row_ends {
        source.peek(MAX_ROW_BYTES + 1)?;
    }
    let (window, is_last) = (source.window(), source.is_exhausted());
    let (mut widest, mut most_names) = (None, 0);
    let mut lines = Splitter::new(b',');
    let mut rest = window;
    let search = (0..PREVIEW_ROWS).try_for_each(|_| {
        let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        for separator in SEPARATORS {
            // A single column never fits, so it is worth reading only until there is a name.
            if most_names > 0 && memchr::memchr2(separator, b'"', line).is_none() {
                continue;
            }
            let splitter = lines.with_separator(separator);
            let Some(candidate) = Candidate::read(splitter, rest, is_last) else { continue };
            let (mut splitter, mut below) = (candidate.splitter.clone(), candidate.below);
            if candidate.headings.len() > MAX_COLUMNS
                || fits(&candidate.headings, splitter.next_filled(&mut below, is_last).as_ref())
            {
                return ControlFlow::Break(candidate);
            }
            let names = candidate.headings.iter().filter(|heading| heading.is_name()).count();
            if widest.is_none() || names > most_names {
                (widest, most_names) = (Some(candidate), names);
            }
        }
        lines.next(&mut rest, is_last);
        ControlFlow::Continue(())
    });
    let Some(Candidate { headings, splitter, below }) = search.break_value().or(widest) else {
        limits::check(
            "bytes in a row",
            if first_row_ends { 0 } else { window.len() },
            MAX_ROW_BYTES,
        )?;
        return Err(Error::Empty);
    };
    limits::check("columns", headings.len(), MAX_COLUMNS)?;
    let mark = mark.or_else(|| decimal_mark(splitter.clone(), below, is_last));
    source.consume(window.len() - below.len());
    Ok((Header { headings, mark }, Body { source, splitter }))
}

/// A row taken for the header, with the row of units below it if there is one.
struct Candidate<'a> {
    headings: Vec<Heading>,
    splitter: Splitter,
    below: &'a [u8],
}

impl<'a> Candidate<'a> {
    fn read(mut splitter: Splitter, mut below: &'a [u8], is_last: bool) -> Option<Self> {
        let row = splitter.next(&mut below, is_last).filter(|row| !row.is_blank())?;
        let named = (0..row.len()).rposition(|column| !row.cell(column).is_empty())? + 1;
        let cells = row.cells().take(named.min(MAX_COLUMNS + 1));
        let mut headings: Vec<Heading> = cells.map(Heading::new).collect();

        let (mut after_units, mut below_units) = (splitter.clone(), below);
        if let Some(units) = after_units.next(&mut below_units, is_last)
            && units.cells().all(|cell| !matches!(number::parse(cell, None), Cell::Number(_)))
            && (units.cells().any(|cell| Unit::of_cell(cell).is_some())
                || units.cells().all(|cell| cell == b"-"))
        {
            headings.iter_mut().zip(units.cells()).for_each(|(h, unit)| h.add_unit(unit));
            return Some(Self { headings, splitter: after_units, below: below_units });
        }
        Some(Self { headings, splitter, below })
    }
}

/// The mark that most of the first numbers show, if any does.
fn decimal_mark(mut splitter: Splitter, mut rest: &[u8], is_last: bool) -> Option<DecimalMark> {
    const ENOUGH: usize = 16;
    let (mut points, mut commas) = (0, 0);
    while points + commas < ENOUGH
        && let Some(row) = splitter.next(&mut rest, is_last)
    {
        for mark in row.cells().filter_map(number::shown_mark) {
            *(if mark == DecimalMark::Point { &mut points } else { &mut commas }) += 1;
        }
    }
    let mark = if commas > points { DecimalMark::Comma } else { DecimalMark::Point };
    (points + commas > 0).then_some(mark)
}
