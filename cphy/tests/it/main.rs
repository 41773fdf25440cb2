//! The command and the monitor, as a user meets them.

mod command;
mod folders;
mod fuzz;
mod monitor;
mod reference;
mod report;
mod saved_formats;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// The command, to be run in `folder`.
fn cphy(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cphy"));
    command.current_dir(folder).args(arguments);
    command
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// What a successful run prints with `--json`.
fn json(folder: &Path, arguments: &[&str]) -> Value {
    let output = cphy(folder, arguments).arg("--json").output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The message of a run that is refused.
fn refusal(folder: &Path, arguments: &[&str]) -> String {
    let output = cphy(folder, arguments).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{arguments:?}");
    stderr(&output)
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    folder
}

/// A CSV of a flight that is at `position(t)` each second.
fn csv(seconds: u32, position: impl Fn(f64) -> [f64; 3]) -> String {
    let row = |second: u32| {
        let [x, y, z] = position(second.into());
        format!("{second},{x},{y},{z}\n")
    };
    format!("time,x,y,z\n{}", String::from_iter((0..=seconds).map(row)))
}
