use std::io::Read;
use std::path::Path;

use crate::delimited::{self, Cell, Heading, Row};
use crate::limits::{self, MAX_CELLS, MAX_LOG_BYTES};
use crate::source::{self, Source};
use crate::{DecimalMark, Error, Excerpt, RowFault, read};

/// A CSV file of finite numbers, by column.
///
/// It takes the same separators, decimal marks and title rows as a flight does. Values are as
/// written, whatever unit the header names. A column with no number in it is left out.
///
/// ```
/// let table = cphy_io::Table::read_from("time;thrust\n0;9,5\n1;9,75\n".as_bytes(), None)?;
/// assert_eq!(table.column("thrust"), Some(&[9.5, 9.75][..]));
/// # Ok::<(), cphy_io::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Vec<f64>>,
}

impl Table {
    /// Reads the file at `path`.
    ///
    /// # Errors
    /// If it cannot be read or has no numbers. A row that is cut short or lacks a number is
    /// [`Error::BadRows`], since leaving it out would shift the rows after it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_from(source::open(path.as_ref(), MAX_LOG_BYTES)?, None)
    }

    /// Reads a stream or a byte slice. Without a `mark`, the file's numbers must show theirs.
    ///
    /// # Errors
    /// Those of [`read`](Self::read).
    pub fn read_from(mut reader: impl Read, mark: Option<DecimalMark>) -> Result<Self, Error> {
        Self::parse(Source::new(&mut reader, MAX_LOG_BYTES), mark)
    }

    /// The columns' names as written, from left to right.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows, which is at least one.
    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    /// The column headed `name`. Failing that, the only one whose header differs from it just in
    /// letter case, punctuation or a unit.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        let key = |name: &str| Heading::new(name.as_bytes()).key;
        let index = self.names.iter().position(|own| own == name).or_else(|| {
            let wanted = key(name);
            let mut alike = (0..self.names.len()).filter(|&i| key(&self.names[i]) == wanted);
            alike.next().filter(|_| alike.next().is_none())
        })?;
        Some(&self.columns[index])
    }

    fn parse(mut source: Source, mark: Option<DecimalMark>) -> Result<Self, Error> {
        read::detect(&mut source)?;
        let (header, body) = delimited::open(source, mark, &heads_numbers)?;
        let width = header.headings.len();
        let mut columns = vec![Vec::new(); width];
        let mut faults: Vec<Option<(u64, RowFault)>> = vec![None; width];
        let mut total = 0;
        body.for_each(|row| {
            total += 1;
            limits::check("cells", total * width, MAX_CELLS)?;
            let bad_row = |fault| Error::BadRows { line: row.line, fault, count: 1, total };
            header.check_width(row, width - 1).map_err(bad_row)?;
            for (column, (values, first_fault)) in columns.iter_mut().zip(&mut faults).enumerate() {
                match header.cell(row, column) {
                    Cell::Number(value) => values.push(value),
                    Cell::Missing | Cell::Text if first_fault.is_some() => {}
                    other => {
                        let fault = header.refuse(row, column, other).into_fault()?;
                        *first_fault = Some((row.line, fault));
                    }
                }
            }
            Ok(())
        })?;

        let any_numbers = columns.iter().any(|values| !values.is_empty());
        let mut table = Self { names: Vec::new(), columns: Vec::new() };
        for ((heading, values), fault) in header.headings.into_iter().zip(columns).zip(faults) {
            match fault {
                Some(_) if values.is_empty() && any_numbers => {}
                Some((line, fault)) => {
                    return Err(Error::BadRows { line, fault, count: total - values.len(), total });
                }
                None if table.names.contains(&heading.text) => {
                    return Err(Error::DuplicateColumn { column: Excerpt::new(heading.text) });
                }
                None => {
                    table.names.push(heading.text);
                    table.columns.push(values);
                }
            }
        }
        Ok(table)
    }
}

/// Whether `headings` name every column of a row that has numbers in it.
fn heads_numbers(headings: &[Heading], next: Option<&Row>) -> bool {
    let Some(next) = next else { return false };
    let is_number = |cell| !matches!(Cell::of(cell), Cell::Text | Cell::Missing);
    headings.len() > 1
        && headings.iter().skip(1).all(Heading::is_name)
        && next.cells().any(is_number)
        && next.cells().skip(headings.len()).all(<[u8]>::is_empty)
}
