//! The `FMT` records, which describe all others.

use crate::binary::{Field, Kind};

/// Two marker bytes and the record's type.
pub(super) const HEADER: usize = 3;
pub(super) const FMT_TYPE: u8 = 0x80;
pub(super) const FMT_LENGTH: usize = 89;

pub(super) struct RecordFormat<'a> {
    pub id: u8,
    /// Header included.
    pub length: usize,
    pub name: &'a [u8],
    codes: &'a [u8],
    columns: &'a [u8],
}

impl<'a> RecordFormat<'a> {
    /// The format in the body of an `FMT` record, if its length agrees with its fields.
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let [id, length, texts @ ..] = body else { return None };
        let (name, codes) = (text(texts.get(..4)?), text(texts.get(4..20)?));
        let format = Self {
            id: *id,
            length: usize::from(*length),
            name,
            codes,
            columns: text(&texts[20..]),
        };
        // A code from newer firmware has no known size. Its records can still be stepped over.
        let size: Option<usize> = codes.iter().map(|&code| size(code)).sum();
        let agrees = size.is_none_or(|size| HEADER + size <= format.length);
        (agrees && format.length >= HEADER && format.id != FMT_TYPE).then_some(format)
    }

    /// The offset of `column` in a record's body, and its type code.
    pub fn locate(&self, column: &str) -> Option<(usize, u8)> {
        let index =
            self.columns.split(|&byte| byte == b',').position(|own| own == column.as_bytes())?;
        let offset = self.codes.get(..index)?.iter().map(|&code| size(code)).sum::<Option<_>>()?;
        Some((offset, *self.codes.get(index)?))
    }

    pub fn field(&self, column: &str) -> Option<Field> {
        let (offset, code) = self.locate(column)?;
        number(code).map(|(kind, scale)| Field { offset, kind, scale })
    }
}

/// A text field without the zeros that fill it.
pub(super) fn text(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

fn number(code: u8) -> Option<(Kind, f64)> {
    Some(match code {
        b'b' => (Kind::I8, 1.0),
        b'B' | b'M' => (Kind::U8, 1.0),
        b'h' => (Kind::I16, 1.0),
        b'H' => (Kind::U16, 1.0),
        b'i' => (Kind::I32, 1.0),
        b'I' => (Kind::U32, 1.0),
        b'q' => (Kind::I64, 1.0),
        b'Q' => (Kind::U64, 1.0),
        b'f' => (Kind::F32, 1.0),
        b'd' => (Kind::F64, 1.0),
        b'c' => (Kind::I16, 0.01),
        b'C' => (Kind::U16, 0.01),
        b'e' => (Kind::I32, 0.01),
        b'E' => (Kind::U32, 0.01),
        b'L' => (Kind::I32, 1e-7),
        _ => return None,
    })
}

fn size(code: u8) -> Option<usize> {
    match code {
        b'g' => Some(2),
        b'n' => Some(4),
        b'N' => Some(16),
        b'Z' | b'a' => Some(64),
        _ => number(code).map(|(kind, _)| kind.size()),
    }
}
