use std::path::PathBuf;
use std::{fmt, io};

use serde::Serialize;

use crate::Format;

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened.
    #[error("cannot open {path:?}: {cause}")]
    Open {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Reading failed part of the way.
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    /// The file holds nothing but white space.
    #[error("the file is empty")]
    Empty,
    /// The file holds only zero bytes, as a card leaves it when power fails early.
    #[error("the file holds only zero bytes: nothing was ever written to it")]
    AllZero,
    /// The content is none of the formats.
    #[error("the file is not a CSV, GPX, ULog, DataFlash or tlog flight log")]
    UnknownFormat,
    /// The format's Cargo feature is off.
    #[error("this is a {0} file, but cphy-io was built without that feature")]
    FormatDisabled(Format),
    /// The file is past one of the [`limits`](crate::limits).
    #[error("there are more than {limit} {what}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: u64,
    },
    /// No column holds a quantity that is needed.
    #[error("no column holds {wanted}; the header is {header}")]
    MissingColumn {
        /// The quantity, and the names that it may have.
        wanted: String,
        /// The row taken for the header.
        header: Excerpt,
    },
    /// Two columns have the same name.
    #[error("two columns are named {column}; rename one")]
    DuplicateColumn {
        /// The name.
        column: Excerpt,
    },
    /// A header gives a unit that is unknown or of the wrong kind.
    #[error("the unit of column {column} is not one of {expected}")]
    UnknownUnit {
        /// The column's header.
        column: Excerpt,
        /// The units that would do.
        expected: &'static str,
    },
    /// There is a header and nothing below it.
    #[error("the file has a header but no rows")]
    NoRows,
    /// Too little of the file can be read to trust the rest.
    #[error("line {line}: {fault} ({count} of {total} rows cannot be used)")]
    BadRows {
        /// The first such row's line, from 1.
        line: u64,
        /// What is wrong with it.
        fault: RowFault,
        /// How many rows cannot be used.
        count: usize,
        /// How many rows there are.
        total: usize,
    },
    /// A value can be read in two ways, and the file does not settle which is meant.
    #[error("line {line}: {text} is ambiguous: {remedy}")]
    Ambiguous {
        /// The line, from 1.
        line: u64,
        /// The value.
        text: Excerpt,
        /// The readings, and how to choose one.
        remedy: &'static str,
    },
    /// A ULog was asked for, and the file is something else.
    #[error("the file is not a ULog")]
    NotUlog,
    /// The log records neither a position nor a height.
    #[error("there is no flight in this log: it has no timed position or height")]
    NoPositions,
    /// The log ends, or is damaged, before its first position.
    #[error("the log is truncated or damaged at byte {offset}, before its first position")]
    Damaged {
        /// Where the first loss starts.
        offset: u64,
    },
    /// The log uses a part of its format that is newer than this reader.
    #[error("the log sets an incompatibility flag that this version cannot read")]
    Incompatible,
    /// A file of zones is not JSON.
    #[error("the file is not valid JSON: {cause}")]
    Json {
        /// What is wrong, with its line and column.
        cause: Excerpt,
    },
    /// A member of a file of zones is absent or wrong.
    #[error("{path} is {found}, but must be {expected}")]
    ZoneMember {
        /// The way to it, as in `features[2].geometry.layer.uom`.
        path: String,
        /// Its value as JSON, or `missing`.
        found: Excerpt,
        /// What would do.
        expected: &'static str,
    },
    /// A zone encloses no space or no time.
    #[error("zone {id}: {cause}")]
    InvalidZone {
        /// The zone.
        id: Excerpt,
        /// What is wrong.
        cause: cphy_core::Error,
    },
    /// A value is outside what the core types hold.
    #[error(transparent)]
    Value(#[from] cphy_core::Error),
}

/// Why a row, or a point of a track, cannot be used.
#[derive(Debug, Clone, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum RowFault {
    /// The file ends within the row.
    #[error("the file is truncated in the middle of the row")]
    Truncated,
    /// The row does not line up with the header.
    #[error("the row has {found} cells where the header has {expected}")]
    Width {
        /// Cells in the header.
        expected: usize,
        /// Cells in the row.
        found: usize,
    },
    /// A value that is needed is blank, NaN or infinite.
    #[error("{column} is empty, NaN or infinite")]
    Missing {
        /// The column.
        column: Excerpt,
    },
    /// Text stands where a number belongs.
    #[error("{column} is {text}, which is not a number")]
    NotANumber {
        /// The column.
        column: Excerpt,
        /// The cell.
        text: Excerpt,
    },
    /// The time is in no known spelling, or names no real date.
    #[error("{column} is {text}, which is not a number of seconds or a valid date and time")]
    NotATime {
        /// The column.
        column: Excerpt,
        /// The cell.
        text: Excerpt,
    },
    /// A coordinate is impossible.
    #[error("{column} is {value}, which is out of range")]
    OutOfRange {
        /// The column.
        column: Excerpt,
        /// The value.
        value: f64,
    },
    /// The receiver did not know its position.
    #[error("there is no position fix (latitude and longitude are 0, or marked invalid)")]
    NoFix,
}

/// Text from a file, safe to print: at most 120 characters, none of them a control character.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Excerpt(String);

impl Excerpt {
    pub(crate) fn new(text: impl AsRef<[u8]>) -> Self {
        const MAX_CHARS: usize = 120;
        let text = text.as_ref();
        let text = String::from_utf8_lossy(&text[..text.len().min(4 * MAX_CHARS + 4)]);
        // Fixed-width exports pad their texts with zero bytes.
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
        let mut chars = text.chars().map(printable);
        let mut excerpt: String = chars.by_ref().take(MAX_CHARS - 1).collect();
        excerpt.extend(chars.next().map(|_| '…'));
        Self(excerpt)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Replaces control characters, and those that break a line or reverse its direction.
fn printable(c: char) -> char {
    match c {
        '\t'..='\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0)
    }
}
