//! Labelled folders and their manifests.

use cphy::pipeline::{Error, LabelledFolder, read_labelled_folder};

use crate::{csv, folder_with};

fn read(manifest: &[u8]) -> Result<LabelledFolder, Error> {
    let [slow, fast] = [5.0, 9.0].map(|speed| csv(30, |t| [speed * t, 0.0, 40.0]));
    let folder = folder_with(&[("ferry/a.csv", &slow), ("ferry/b.csv", &fast)]);
    std::fs::write(folder.path().join("manifest.csv"), manifest).unwrap();
    read_labelled_folder(folder.path(), &Default::default())
}

#[test]
fn a_manifest_is_read_as_a_spreadsheet_saves_it() {
    let plain = "file,group,source\nferry/a.csv,pair,north\nferry/b.csv,pair,\n";
    let wide = format!("\u{feff}{}", plain.replace(',', "\t"));
    for manifest in [
        plain.as_bytes(),
        &Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)),
        b"Our flights;;\r\n;;\r\nSource;File;Group\r\nnorth;ferry\\a.csv;pair\r\n;;\r\n;./ferry/b.csv; Pair\r\n",
    ] {
        let found = read(manifest).unwrap();
        let given = found.flights.iter().map(|flight| [&flight.group[..], &flight.source]);
        assert_eq!(Vec::from_iter(given), [["pair", "north"], ["pair", "all"]]);
        assert_eq!(found.warnings, [""; 0]);
    }
}

#[test]
fn a_manifest_that_does_not_fit_its_folder_is_not_passed_over() {
    assert!(read(b"file,group\na.csv,pair\n").unwrap().warnings[0].contains("\"a.csv\""));
    for manifest in
        [&b"name,group\nferry/a.csv,1\n"[..], b"file,group\nferry/a.csv,1\nferry/a.csv,2\n"]
    {
        assert!(matches!(read(manifest), Err(Error::Manifest { .. })));
    }
}

#[test]
fn folders_nested_past_the_limit_are_refused() {
    let folder = folder_with(&[(&format!("{}f.csv", "a/".repeat(40)), "")]);
    let found = read_labelled_folder(folder.path(), &Default::default());
    assert!(matches!(found, Err(Error::Folder { .. })));
}
