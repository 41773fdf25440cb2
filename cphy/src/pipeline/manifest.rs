//! The groups and sources that a labelled folder gives its files.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::Error;
use super::text::read_text;

const MAX_MIB: u64 = 256;
/// The header is looked for in this many rows, since a title may come first.
const HEADER_ROWS: usize = 20;

#[derive(Default, PartialEq)]
pub(super) struct ManifestRow {
    pub group: Option<String>,
    pub source: Option<String>,
}

/// The rows by their files' paths, which have forward slashes. A missing manifest has none.
pub(super) fn read_manifest(path: &Path) -> Result<BTreeMap<String, ManifestRow>, Error> {
    if !path.exists() {
        return Ok(BTreeMap::new());
    }
    let rows = read_text(path, MAX_MIB).and_then(|text| parse(&text));
    rows.map_err(|source| Error::Manifest { path: path.to_owned(), source })
}

fn parse(text: &str) -> io::Result<BTreeMap<String, ManifestRow>> {
    let column = |header: &csv::StringRecord, name: &str| {
        header.iter().position(|cell| cell.eq_ignore_ascii_case(name))
    };
    let found = b",;\t|".iter().find_map(|&separator| {
        let mut dialect = csv::ReaderBuilder::new();
        dialect.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut records = dialect.from_reader(text.as_bytes()).into_records();
        let header = records
            .by_ref()
            .take(HEADER_ROWS)
            .flatten()
            .find(|row| column(row, "file").is_some())?;
        Some((["file", "group", "source"].map(|name| column(&header, name)), records))
    });
    let (columns, records) = found.ok_or(io::Error::other("no row has that heading"))?;

    let mut rows = BTreeMap::new();
    for record in records {
        let record = record?;
        let [file, group, source] = columns
            .map(|column| record.get(column?).filter(|cell| !cell.is_empty()).map(String::from));
        let Some(file) = file.map(|file| file.replace('\\', "/")) else { continue };
        // Groups that differ only in case must not end up on both sides of a split.
        let group = group.map(|group| group.to_lowercase());
        let (file, row) = (file.trim_start_matches("./"), ManifestRow { group, source });
        if rows.get(file).is_some_and(|earlier| *earlier != row) {
            let line = record.position().map_or(0, csv::Position::line);
            return Err(io::Error::other(format!(
                "line {line} gives {file:?} a second group or source"
            )));
        }
        rows.insert(file.to_owned(), row);
    }
    Ok(rows)
}
