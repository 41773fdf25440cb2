//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// Print one JSON document instead of a summary.
    #[arg(long, global = true)]
    json: bool,
}

impl Output {
    /// Prints `result` as JSON, or the tables of its `summary`, which keep their line breaks.
    pub fn print<Tables: IntoIterator<Item = String>>(
        self,
        result: &impl Serialize,
        summary: impl FnOnce() -> Tables,
    ) -> Result<()> {
        let lines = |table: String| Vec::from_iter(table.split('\n').map(String::from));
        self.print_lines(result, || summary().into_iter().flat_map(lines))
    }

    /// Prints `result` as JSON, or the lines of its `summary`, which no name in them can break.
    pub fn print_lines<Lines: IntoIterator<Item = String>>(
        self,
        result: &impl Serialize,
        summary: impl FnOnce() -> Lines,
    ) -> Result<()> {
        let mut out = standard_output();
        if self.json {
            write_json_line(&mut out, result)?;
        } else {
            for line in summary() {
                writeln!(out, "{}", as_text(line))?;
            }
        }
        Ok(out.flush()?)
    }
}

pub fn standard_output() -> impl Write {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn write_json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Inert))?;
    writeln!(out)
}

/// Compact JSON that escapes all that [acts on a terminal](is_active), not only what JSON must.
struct Inert;

impl Formatter for Inert {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| {
            if is_active(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}

/// Prints a line of progress, a warning or an error.
pub fn note(line: impl Display) {
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", as_text(line));
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| note(format_args!("warning: {warning}")));
}

/// Writes a file whole or not at all.
pub fn write_file(path: &Path, contents: &str) -> Result<()> {
    cphy::write_atomically(path, contents.as_bytes())
        .with_context(|| format!("cannot write {path:?}"))?;
    note(format_args!("wrote {}", path.display()));
    Ok(())
}

/// Refuses, before any long work, an output that cannot be written or would replace an input.
pub fn check_destination(path: &Path, inputs: &[Option<&Path>]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "cannot write {path:?}: its folder does not exist");
    ensure!(!path.is_dir(), "cannot write {path:?}: it is a folder");
    let target = path.canonicalize().ok();
    let is_input = target.is_some()
        && inputs.iter().flatten().any(|input| input.canonicalize().ok() == target);
    ensure!(!is_input, "will not write {path:?}: it is one of the inputs");
    Ok(())
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Names from users' files must not steer the terminal, or pass for lines of their own.
fn as_text(line: impl Display) -> String {
    line.to_string().replace(is_active, "\u{fffd}")
}

/// Control characters, Unicode's line breaks, and the marks that reorder text.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Where a training command writes its model.
#[derive(clap::Args)]
pub struct Destination {
    /// Where to write the model. By default intent.safetensors, vehicle.safetensors or
    /// detector.safetensors.
    #[arg(long, short, aliases = ["out", "model"], value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace a file that is already there.
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// The path, unless it cannot be written or would replace a file unasked.
    pub fn path(&self, kind: &str) -> Result<PathBuf> {
        let path = self.output.clone().unwrap_or_else(|| format!("{kind}.safetensors").into());
        check_destination(&path, &[])?;
        ensure!(
            self.force || !path.exists(),
            "{path:?} exists: pass --force to replace it, or choose another --output"
        );
        Ok(path)
    }
}
