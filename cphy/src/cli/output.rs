//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// Print one JSON document instead of a summary.
    #[arg(long, global = true)]
    json: bool,
}

impl Output {
    /// Prints `result` as JSON, or the lines of its `summary`.
    pub fn print<Lines: IntoIterator<Item = String>>(
        self,
        result: &impl Serialize,
        summary: impl FnOnce() -> Lines,
    ) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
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

pub fn write_json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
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

/// Names from users' files must not reach the terminal as control characters.
fn as_text(line: impl Display) -> String {
    line.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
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
