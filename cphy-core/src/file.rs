use std::fs::File;
use std::io::{self, Read, Write};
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

/// The bytes of the file at `path`.
///
/// # Errors
/// Any error of the file system, and [`io::ErrorKind::FileTooLarge`] past `limit_mib` MiB.
pub fn read_within(path: impl AsRef<Path>, limit_mib: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) =
        (File::open(path)?, limit_mib.saturating_mul(1 << 20), Vec::new());
    let len = file.metadata()?.len();
    if len <= limit {
        bytes.try_reserve_exact(len as usize)?;
        // A pipe has no size until it has been read.
        if file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    let message = format!("it is larger than the limit of {limit_mib} MiB");
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}
