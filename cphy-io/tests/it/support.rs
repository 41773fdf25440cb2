use std::path::{Path, PathBuf};

/// The path of `name` in the folder of outside data.
pub fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("CPHY_DATA").expect("CPHY_DATA names the outside data")).join(name)
}

/// The files in a folder of outside data that end in `extension`. There is at least one.
pub fn data_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().path());
    let wanted =
        |path: &PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(extension));
    let mut files: Vec<PathBuf> = entries.filter(wanted).collect();
    files.sort();
    assert!(!files.is_empty(), "no .{extension} files in {folder}");
    files
}
