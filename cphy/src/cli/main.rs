//! The `cphy` command: a thin shell over the library.

mod analyze;
mod demo;
mod detector;
mod forecast;
mod input;
mod inspect;
mod intent;
mod monitor;
mod output;
mod telemetry;
mod vehicle;
mod zones;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::Output;

/// Tells what a drone is doing and where it will be.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    Inspect(inspect::Inspect),
    Analyze(analyze::Analyze),
    Forecast(forecast::Forecast),
    Monitor(monitor::Monitor),
    /// Fit a linear model of a drone to its telemetry.
    Identify(telemetry::Run),
    /// Infer the weights that a drone's controller optimises, and say whether the flight is normal.
    Reward(telemetry::Run),
    Vehicle(vehicle::Vehicle),
    Detect(detector::Detect),
    Demo(demo::Demo),
    /// Train a model on your own data.
    #[command(subcommand)]
    Train(Train),
    /// Score a model on your own labelled data.
    #[command(subcommand)]
    Eval(Eval),
}

#[derive(Subcommand)]
enum Train {
    Intent(intent::Train),
    Vehicle(vehicle::Train),
    Detector(detector::Train),
}

#[derive(Subcommand)]
enum Eval {
    Intent(intent::Eval),
    Detector(detector::Eval),
}

fn main() -> ExitCode {
    let Cli { command, output } = Cli::parse();
    let result = match command {
        Command::Inspect(command) => command.run(output),
        Command::Analyze(command) => command.run(output),
        Command::Forecast(command) => command.run(output),
        Command::Monitor(command) => command.run(),
        Command::Identify(command) => command.identify(output),
        Command::Reward(command) => command.reward(output),
        Command::Vehicle(command) => command.run(output),
        Command::Train(Train::Vehicle(command)) => command.run(output),
        Command::Detect(command) => command.run(output),
        Command::Train(Train::Detector(command)) => command.run(output),
        Command::Eval(Eval::Detector(command)) => command.run(output),
        Command::Demo(command) => command.run(output),
        Command::Train(Train::Intent(command)) => command.run(output),
        Command::Eval(Eval::Intent(command)) => command.run(output),
    };
    match result {
        Err(error) if !output::is_closed_pipe(&error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
