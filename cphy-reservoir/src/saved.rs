//! The saved form of a model: a line of JSON that gives its sizes, then its numbers in
//! little-endian order, and then the CRC-32 of all that.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT_VERSION: u64 = 1;
const MOST_HEADER_BYTES: usize = 1 << 16;
/// Above the largest model that can be fitted.
const MOST_MIB: u64 = 2048;

pub(crate) trait Saved: Clone {
    const KIND: &'static str;
    /// What fixes the model's sizes.
    type Setup: Serialize + DeserializeOwned;

    fn setup(&self) -> Self::Setup;
    /// Checks `setup`, and makes a model of its sizes if `tape` is long enough to fill one.
    fn blank(setup: Self::Setup, tape: &Tape) -> Result<Self, Error>;
    /// Passes each number that is saved to `tape`, always in the same order.
    fn exchange(&mut self, tape: &mut Tape);
}

#[derive(Serialize, Deserialize)]
struct Header<Setup> {
    format_version: u64,
    kind: String,
    setup: Setup,
}

/// Writes the numbers that it is given, or overwrites them with those that were written.
pub(crate) enum Tape<'a> {
    Writing(Vec<u8>),
    Reading(&'a [u8]),
    /// A number was missing or out of range.
    Broken,
}

impl Tape<'_> {
    /// Refuses a short tape, so that a small file cannot ask for a large model.
    pub fn check_holds(&self, bytes: usize) -> Result<(), Error> {
        match self {
            Self::Reading(left) if left.len() >= bytes => Ok(()),
            _ => Err(invalid("it is too short for its sizes")),
        }
    }

    pub fn finite(&mut self, values: &mut [f64]) {
        self.exchange(values, f64::to_le_bytes, f64::from_le_bytes, |value| {
            value.abs() <= f64::MAX
        });
    }

    pub fn finite_singles(&mut self, values: &mut [f32]) {
        self.exchange(values, f32::to_le_bytes, f32::from_le_bytes, |value| {
            value.abs() <= f32::MAX
        });
    }

    pub fn not_negative(&mut self, values: &mut [f64]) {
        let allowed = |value| (0.0..=f64::MAX).contains(&value);
        self.exchange(values, f64::to_le_bytes, f64::from_le_bytes, allowed);
    }

    pub fn each_finite<const N: usize>(&mut self, values: [&mut f64; N]) {
        values.into_iter().for_each(|value| self.finite(std::slice::from_mut(value)));
    }

    pub fn each_not_negative<const N: usize>(&mut self, values: [&mut f64; N]) {
        values.into_iter().for_each(|value| self.not_negative(std::slice::from_mut(value)));
    }

    /// A whole number from zero to `most`.
    pub fn count(&mut self, count: &mut usize, most: usize) {
        let mut value = [*count as f64];
        let allowed = |value: f64| value == (value as usize).min(most) as f64;
        self.exchange(&mut value, f64::to_le_bytes, f64::from_le_bytes, allowed);
        *count = value[0] as usize;
    }

    pub fn flag(&mut self, flag: &mut bool) {
        let mut count = usize::from(*flag);
        self.count(&mut count, 1);
        *flag = count == 1;
    }

    fn exchange<T: Copy, const BYTES: usize>(
        &mut self,
        values: &mut [T],
        encode: impl Fn(T) -> [u8; BYTES],
        decode: impl Fn([u8; BYTES]) -> T,
        allowed: impl Fn(T) -> bool,
    ) {
        match self {
            Self::Writing(bytes) => bytes.extend(values.iter().flat_map(|&value| encode(value))),
            Self::Reading(left) => {
                let bytes = left.split_off(..BYTES * values.len()).unwrap_or_default();
                // A mask, unlike a search, vectorises.
                let mut refused = u32::from(bytes.len() < BYTES * values.len());
                for (value, &bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                    *value = decode(bytes);
                    refused |= u32::from(!allowed(*value));
                }
                if refused != 0 {
                    *self = Self::Broken;
                }
            }
            Self::Broken => {}
        }
    }
}

pub(crate) fn invalid(reason: impl ToString) -> Error {
    Error::InvalidState { reason: reason.to_string() }
}

pub(crate) fn to_bytes<Model: Saved>(model: &Model) -> Vec<u8> {
    let header =
        Header { format_version: FORMAT_VERSION, kind: Model::KIND.into(), setup: model.setup() };
    let mut tape = Tape::Writing(format!("{}\n", serde_json::json!(header)).into_bytes());
    model.clone().exchange(&mut tape);
    let Tape::Writing(mut bytes) = tape else { unreachable!("only reading breaks a tape") };
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub(crate) fn from_bytes<Model: Saved>(bytes: &[u8]) -> Result<Model, Error> {
    let line = bytes.iter().take(MOST_HEADER_BYTES).position(|&byte| byte == b'\n');
    let (line, rest) = bytes.split_at(line.ok_or_else(|| invalid("it has no header"))? + 1);
    let header: serde_json::Value = serde_json::from_slice(line).map_err(invalid)?;
    if let Some(found) = header["format_version"].as_u64().filter(|&found| found > FORMAT_VERSION) {
        return Err(Error::NewerFormat { found, supported: FORMAT_VERSION });
    }
    if header["kind"] != Model::KIND {
        return Err(invalid(format_args!(
            "its kind is {}, not \"{}\"",
            header["kind"],
            Model::KIND
        )));
    }
    let intact = |(_, checksum): &(_, &[u8; 4])| {
        crc32fast::hash(&bytes[..bytes.len() - checksum.len()]).to_le_bytes() == **checksum
    };
    let (numbers, _) = (rest.split_last_chunk().filter(intact))
        .ok_or_else(|| invalid("it is damaged or cut short"))?;
    let mut tape = Tape::Reading(numbers);
    let mut model = Model::blank(Header::deserialize(header).map_err(invalid)?.setup, &tape)?;
    model.exchange(&mut tape);
    match tape {
        Tape::Reading([]) => Ok(model),
        _ => Err(invalid("its numbers are out of range or do not match its sizes")),
    }
}

pub(crate) fn save(model: &impl Saved, path: &Path) -> Result<(), Error> {
    cphy_core::write_atomically(path, &to_bytes(model))
        .map_err(|source| Error::File { path: path.into(), source })
}

pub(crate) fn load<Model: Saved>(path: &Path) -> Result<Model, Error> {
    let bytes = cphy_core::read_within(path, MOST_MIB);
    from_bytes(&bytes.map_err(|source| Error::File { path: path.into(), source })?)
}

/// Gives a [`Saved`] type its public methods.
macro_rules! save_and_load {
    ($model:ty) => {
        impl $model {
            /// Everything that [`from_bytes`](Self::from_bytes) needs to go on bit for bit, under a
            /// format version and a checksum.
            pub fn to_bytes(&self) -> Vec<u8> {
                $crate::saved::to_bytes(self)
            }

            /// Reads what [`to_bytes`](Self::to_bytes) wrote.
            ///
            /// # Errors
            /// [`Error::NewerFormat`], [`Error::InvalidState`], or [`Error::Invalid`] for a size or
            /// a setting out of range.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
                $crate::saved::from_bytes(bytes)
            }

            /// Writes [`to_bytes`](Self::to_bytes) to `path`. A failed write leaves an earlier file
            /// whole.
            ///
            /// # Errors
            /// [`Error::File`].
            pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
                $crate::saved::save(self, path.as_ref())
            }

            /// Reads what [`save`](Self::save) wrote.
            ///
            /// # Errors
            /// [`Error::File`], also for a file over 2 GiB, and those of
            /// [`from_bytes`](Self::from_bytes).
            pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self, Error> {
                $crate::saved::load(path.as_ref())
            }
        }
    };
}

pub(crate) use save_and_load;
