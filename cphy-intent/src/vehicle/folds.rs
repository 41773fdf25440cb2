//! Stratified cross-validation.

use std::collections::BTreeMap;

use cphy_core::scores::ConfusionMatrix;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::log::{labelled, names_by_label};
use super::{VehicleLog, VehicleModel, VehicleSettings};
use crate::Error;
use crate::random::Random;

/// How models did on the logs that they were not trained on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The types in alphabetical order, which is the order of the lists below.
    pub classes: Vec<String>,
    /// Each type's F-score, as a mean over the folds like the paper's.
    pub f1: Vec<f64>,
    /// The mean of those.
    pub macro_f1: f64,
    /// The macro F-score of each fold.
    pub fold_macro_f1: Vec<f64>,
    /// The counts of all folds together, which also give precision and recall.
    pub confusion: ConfusionMatrix,
}

/// Scores `settings` by stratified k-fold cross-validation on those of `logs` that have a label.
///
/// Coverage, subset search, scaling and rebalancing are all done anew within each training part.
/// The folds depend on the names, labels and seed alone, so settings can be compared fold by fold.
///
/// # Errors
/// [`Error::TooFewLogs`] if a class has fewer differently named logs than there are folds, and
/// those of [`VehicleModel::fit`].
pub fn cross_validate(
    logs: &[VehicleLog],
    settings: &VehicleSettings,
) -> Result<CrossValidation, Error> {
    let logs = labelled(logs);
    settings.check(&logs)?;
    run(&logs, settings, &|| {})
}

pub(super) fn run(
    logs: &[&VehicleLog],
    settings: &VehicleSettings,
    after_fold: &(dyn Fn() + Sync),
) -> Result<CrossValidation, Error> {
    let folds = stratified(logs, settings.folds, settings.training.seed)?;
    let outcomes = (0..settings.folds).into_par_iter().map(|fold| {
        let (training, test) = split(logs, &folds, fold);
        let outcomes = VehicleModel::fit_trial(&training, settings)?.outcomes(&test)?;
        after_fold();
        Ok(outcomes)
    });
    let outcomes = outcomes.collect::<Result<Vec<_>, Error>>()?;

    let classes = Vec::from_iter(names_by_label(logs).into_keys().map(String::from));
    let matrices = outcomes.iter().map(|fold| ConfusionMatrix::new(classes.len(), fold.clone()));
    let matrices = matrices.collect::<Result<Vec<_>, _>>()?;
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let f1 = Vec::from_iter((0..classes.len()).map(|class| {
        mean(&Vec::from_iter(matrices.iter().filter_map(|fold| Some(fold.per_class()[class]?.f1))))
    }));
    Ok(CrossValidation {
        macro_f1: mean(&f1),
        fold_macro_f1: matrices.iter().map(|fold| fold.macro_average().f1).collect(),
        confusion: ConfusionMatrix::new(classes.len(), outcomes.into_iter().flatten())?,
        classes,
        f1,
    })
}

/// The fold of each of `logs`. Each class is spread evenly, and logs of one name share a fold.
pub(super) fn stratified(
    logs: &[&VehicleLog],
    folds: usize,
    seed: u64,
) -> Result<Vec<usize>, Error> {
    let random = &mut Random::new(seed, 2);
    let mut classes = Vec::from_iter(names_by_label(logs));
    // A name with two labels is placed by the rarer, which has less room to make up for it.
    classes.sort_by_key(|(_, names)| names.len());
    let (mut fold_of, mut totals) = (BTreeMap::<&str, usize>::new(), vec![0; folds]);
    for (class, names) in classes {
        let mut names = Vec::from_iter(names);
        names.shuffle(&mut random.0);
        names.sort_by_key(|name| !fold_of.contains_key(name));
        let mut counts = vec![0; folds];
        for name in names {
            let emptiest = (0..folds).min_by_key(|&fold| (counts[fold], totals[fold])).unwrap_or(0);
            let fold = *fold_of.entry(name).or_insert(emptiest);
            counts[fold] += 1;
            totals[fold] += 1;
        }
        let found = counts.iter().filter(|&&count| count > 0).count();
        if found < folds {
            return Err(Error::TooFewLogs { class: class.into(), found, needed: folds });
        }
    }
    Ok(logs.iter().map(|log| fold_of[&*log.name]).collect())
}

/// The logs outside `fold`, and those in it.
pub(super) fn split<'a>(
    logs: &[&'a VehicleLog],
    folds: &[usize],
    fold: usize,
) -> (Vec<&'a VehicleLog>, Vec<&'a VehicleLog>) {
    let part = |inside: bool| {
        let chosen = logs.iter().zip(folds).filter(|(_, own)| (**own == fold) == inside);
        chosen.map(|(log, _)| *log).collect()
    };
    (part(false), part(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fold_gets_its_share_of_each_class_and_whole_files() {
        let log = |file: usize| {
            let label = Some(if file < 40 { "common" } else { "rare" }.into());
            VehicleLog { name: file.to_string(), label, ..VehicleLog::default() }
        };
        let logs = Vec::from_iter((0..90).map(|index| log(index / 2)));
        let logs = Vec::from_iter(&logs);
        let folds = stratified(&logs, 5, 3).unwrap();
        assert!(folds.chunks(2).all(|file| file[0] == file[1]));
        for fold in 0..5 {
            let count = |part: &[usize]| part.iter().filter(|&&own| own == fold).count();
            assert_eq!([count(&folds[..80]), count(&folds[80..])], [16, 2]);
        }
        assert_ne!(folds, stratified(&logs, 5, 4).unwrap());
        assert!(matches!(stratified(&logs, 6, 3), Err(Error::TooFewLogs { found: 5, .. })));
    }
}
