use std::io::{self, Write};
use std::path::Path;

/// Replaces the file at `path` with `contents`, so that a failed or interrupted write leaves the
/// earlier file whole.
///
/// # Errors
/// Any error of the file system.
pub fn write_atomically(path: impl AsRef<Path>, contents: &[u8]) -> io::Result<()> {
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(contents)?;
    file.commit()
}
