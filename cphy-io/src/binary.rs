//! What the binary formats share: little-endian fields, and an account of what was lost.

use crate::Warning;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Kind {
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The number at `offset`, or NaN if the record is too short.
    #[inline]
    pub fn read(self, record: &[u8], offset: usize) -> f64 {
        let bytes = record.get(offset..).unwrap_or_default();
        macro_rules! read {
            ($type:ty) => {
                bytes.first_chunk().map_or(f64::NAN, |bytes| <$type>::from_le_bytes(*bytes) as f64)
            };
        }
        match self {
            Self::I8 => read!(i8),
            Self::U8 => read!(u8),
            Self::I16 => read!(i16),
            Self::U16 => read!(u16),
            Self::I32 => read!(i32),
            Self::U32 => read!(u32),
            Self::I64 => read!(i64),
            Self::U64 => read!(u64),
            Self::F32 => read!(f32),
            Self::F64 => read!(f64),
        }
    }
}

/// A number in a record, and the factor that brings it to the wanted unit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field {
    pub offset: usize,
    pub kind: Kind,
    pub scale: f64,
}

impl Field {
    #[inline]
    pub fn read(self, record: &[u8]) -> f64 {
        self.kind.read(record, self.offset) * self.scale
    }
}

/// The names that a quantity has had in firmware versions, each with its factor.
pub(crate) type Aliases = &'static [(&'static str, f64)];

/// The fields to read from one kind of record.
pub(crate) struct Selection(Vec<Option<Field>>);

impl Selection {
    pub fn new(
        wanted: impl Iterator<Item = Aliases>,
        find: impl Fn(&str) -> Option<Field>,
    ) -> Self {
        let scaled = |&(name, factor): &(&str, f64)| {
            find(name).map(|field| Field { scale: field.scale * factor, ..field })
        };
        Self(wanted.map(|aliases| aliases.iter().find_map(scaled)).collect())
    }

    /// Their values in order, with NaN for a field that this firmware lacks.
    #[inline]
    pub fn read(&self, record: &[u8]) -> [f64; 10] {
        let mut values = [f64::NAN; 10];
        for (value, field) in values.iter_mut().zip(&self.0) {
            *value = field.map_or(f64::NAN, |field| field.read(record));
        }
        values
    }
}

/// The bytes of a log that could not be used.
#[derive(Default)]
pub(crate) struct Loss {
    places: usize,
    bytes: u64,
    first: Option<u64>,
    end: u64,
    pub truncated_at: Option<u64>,
}

impl Loss {
    pub fn skip(&mut self, offset: u64, bytes: usize) {
        self.places += usize::from(!self.is_open(offset));
        self.first.get_or_insert(offset);
        self.bytes += bytes as u64;
        self.end = offset + bytes as u64;
    }

    /// Whether the byte before `offset` was skipped, so that a record there may be a chance match.
    pub fn is_open(&self, offset: u64) -> bool {
        self.first.is_some() && self.end == offset
    }

    pub fn first_offset(&self) -> Option<u64> {
        self.first.or(self.truncated_at)
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let damage = |offset| Warning::Damage { count: self.places, bytes: self.bytes, offset };
        let truncated = self.truncated_at.map(|offset| Warning::Truncated { offset });
        self.first.map(damage).into_iter().chain(truncated)
    }
}
