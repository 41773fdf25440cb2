use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::Error;

/// Opens `path`, refusing at once a file of more than `max_bytes`.
pub(crate) fn open(path: &Path, max_bytes: u64) -> Result<File, Error> {
    let failed = |cause| Error::Open { path: path.into(), cause };
    let file = File::open(path).map_err(failed)?;
    check_size(file.metadata().map_err(failed)?.len(), max_bytes)?;
    Ok(file)
}

fn check_size(bytes: u64, limit: u64) -> Result<(), Error> {
    if bytes > limit { Err(Error::TooLarge { what: "bytes in the file", limit }) } else { Ok(()) }
}

/// A window that slides over a stream, so that parsers borrow their records and can look ahead.
///
/// Text that starts with a byte-order mark arrives as UTF-8 without it; all else is untouched.
pub(crate) struct Source<'a> {
    reader: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Bytes that came before the buffer.
    passed: u64,
    max_bytes: u64,
    exhausted: bool,
}

impl<'a> Source<'a> {
    const CHUNK: usize = 1 << 16;

    pub fn new(reader: &'a mut dyn Read, max_bytes: u64) -> Self {
        let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let reader = Box::new(decoding.utf8_passthru(true).strip_bom(true).build(reader));
        Self {
            reader,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            passed: 0,
            max_bytes,
            exhausted: false,
        }
    }

    /// The bytes ahead: at least `wanted` of them, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> Result<&[u8], Error> {
        if self.end - self.start < wanted && !self.exhausted {
            self.refill(wanted)?;
        }
        Ok(self.window())
    }

    /// All of a stream of which nothing has been read yet.
    pub fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.reader.take(self.max_bytes + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64, self.max_bytes).map(|()| bytes)
    }

    /// The bytes ahead that have been read already.
    #[inline]
    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether the window reaches the end of the stream.
    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// Moves past `count` bytes of the window.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start = (self.start + count).min(self.end);
    }

    /// How many bytes have been consumed.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.passed + self.start as u64
    }

    #[cold]
    fn refill(&mut self, wanted: usize) -> Result<(), Error> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.passed += self.start as u64;
        (self.start, self.end) = (0, self.end - self.start);
        self.buffer.resize(self.buffer.len().max(wanted + Self::CHUNK), 0);
        while self.end < wanted && !self.exhausted {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        check_size(self.passed + self.end as u64, self.max_bytes)
    }
}
