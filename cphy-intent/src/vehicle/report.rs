//! The whole method in one call.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use super::log::names_by_label;
use super::model::coverage;
use super::{
    Coverage, CrossValidation, SubsetScore, VehicleLog, VehicleModel, VehicleSettings, folds,
};
use crate::Error;

/// A type with fewer logs cannot be both learnt and scored.
const FEWEST_LOGS: usize = 3;

/// What [`VehicleModel::fit_and_score`] found. It displays as a short table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct VehicleReport {
    /// How many logs of each type were used.
    pub logs: BTreeMap<String, usize>,
    /// The others.
    pub left_out: Vec<LeftOut>,
    /// The features of the logs that were used.
    pub coverage: Coverage,
    /// Those that the model reads.
    pub features: Vec<String>,
    /// See [`VehicleModel::search`].
    pub search: Vec<SubsetScore>,
    /// What to expect of the model on other logs like these.
    pub cross_validation: CrossValidation,
}

/// A log that [`VehicleModel::fit_and_score`] could not use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why.
    pub reason: Omission,
}

/// Why a log was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Omission {
    /// It has no label.
    #[error("it declares no type of vehicle")]
    NoLabel,
    /// None of its series holds a value.
    #[error("it holds no values")]
    NoValues,
    /// Fewer than three differently named logs have its label.
    #[error("fewer than {FEWEST_LOGS} logs are of its type")]
    RareType,
}

impl VehicleModel {
    /// Cross-validates `settings` on `logs`, then trains a model on all of them.
    ///
    /// Logs that cannot be used are listed in the report. If a type has fewer logs than there are
    /// folds, there are that many folds instead. After each model, `progress` is told how many are
    /// done and how many there are in all.
    ///
    /// # Errors
    /// [`Error::TooFewLogs`] or [`Error::TooFewClasses`] unless two types have three logs each, and
    /// those of [`fit`](Self::fit).
    pub fn fit_and_score(
        logs: &[VehicleLog],
        settings: &VehicleSettings,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<(Self, VehicleReport), Error> {
        let (used, left_out) = usable(logs)?;
        settings.check(&used)?;
        let smallest = names_by_label(&used).values().map(|names| names.len()).min();
        let folds = settings.folds.min(smallest.unwrap_or(FEWEST_LOGS));
        let settings = &VehicleSettings { folds, ..settings.clone() };

        let done = AtomicUsize::new(0);
        let after_model = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, folds + 1);
        let cross_validation = folds::run(&used, settings, &after_model)?;
        let model = Self::fit_checked(&used, settings, &mut |_| ControlFlow::Continue(()))?;
        after_model();

        let counts = cross_validation.confusion.rows().iter().map(|row| row.iter().sum());
        let report = VehicleReport {
            logs: model.classes().iter().cloned().zip(counts).collect(),
            left_out,
            coverage: coverage(&used),
            features: model.features().to_vec(),
            search: model.search().to_vec(),
            cross_validation,
        };
        Ok((model, report))
    }
}

fn usable(logs: &[VehicleLog]) -> Result<(Vec<&VehicleLog>, Vec<LeftOut>), Error> {
    let has_values = |log: &VehicleLog| log.features().next().is_some();
    let types = names_by_label(&Vec::from_iter(logs.iter().filter(|log| has_values(log))));
    let (common, rare): (Vec<_>, Vec<_>) = types
        .iter()
        .map(|(class, names)| (names.len(), *class))
        .partition(|(n, _)| *n >= FEWEST_LOGS);
    if let (0 | 1, Some(&(found, class))) = (common.len(), rare.iter().max()) {
        return Err(Error::TooFewLogs { class: class.into(), found, needed: FEWEST_LOGS });
    }
    let (mut used, mut left_out) = (Vec::new(), Vec::new());
    for log in logs {
        let reason = match &log.label {
            None => Omission::NoLabel,
            Some(_) if !has_values(log) => Omission::NoValues,
            Some(label) if types[&**label].len() < FEWEST_LOGS => Omission::RareType,
            Some(_) => {
                used.push(log);
                continue;
            }
        };
        left_out.push(LeftOut { name: log.name.clone(), reason });
    }
    Ok((used, left_out))
}

impl fmt::Display for VehicleReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for LeftOut { name, reason } in &self.left_out {
            writeln!(f, "left out {name:?}: {reason}")?;
        }
        writeln!(f, "features: {}", self.features.join(", "))?;
        let CrossValidation { f1, macro_f1, fold_macro_f1, .. } = &self.cross_validation;
        writeln!(f, "{:<16}{:>6}{:>9}", "type", "logs", "F-score")?;
        for ((class, logs), f1) in self.logs.iter().zip(f1) {
            writeln!(f, "{class:<16}{logs:>6}{f1:>9.3}")?;
        }
        write!(f, "macro F-score over {} folds: {macro_f1:.3}", fold_macro_f1.len())
    }
}
