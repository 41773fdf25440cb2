//! Users' text files.

use std::io::{self, Read};
use std::path::Path;

use cphy_core::read_within;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use super::Error;

/// Reads any of the family's settings from a JSON file.
///
/// # Errors
/// [`Error::Settings`] for a file that is missing, over 1 MiB, nested over 128 deep, or not these
/// settings. Its cause names the line.
pub fn read_settings<Settings: DeserializeOwned>(
    path: impl AsRef<Path>,
) -> Result<Settings, Error> {
    let path = path.as_ref();
    let settings = read_text(path, 1).and_then(|text| Ok(serde_json::from_str(&text)?));
    settings.map_err(|source| Error::Settings { path: path.to_owned(), source })
}

/// `bytes` as UTF-8, by their byte-order mark if they have one.
pub(super) fn decoded<R: Read>(bytes: R) -> encoding_rs_io::DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(super) fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    io::read_to_string(decoded(&read_within(path, limit_mib)?[..]))
}
