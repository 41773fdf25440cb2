//! The paper's two baselines that are not networks, from smartcore, as stages.

use std::sync::Arc;

use anyhow::Result;
use cphy_core::{
    Airspace, AirspacePredictor, BoundingBox, BoxForecast, Enu, History, Intent, IntentClassifier,
    StageError,
};
use cphy_intent::{Example, HORIZONS_S, Inputs, TrainingSet};
use smartcore::ensemble::random_forest_classifier::{
    RandomForestClassifier, RandomForestClassifierParameters,
};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::linear_regression::LinearRegression;

/// A random forest on the summary features.
pub struct RandomForest {
    inputs: Inputs,
    classes: Vec<Arc<str>>,
    forest: RandomForestClassifier<f64, u32, DenseMatrix<f64>, Vec<u32>>,
}

impl RandomForest {
    /// Fits 50 trees to every third training example.
    ///
    /// # Errors
    /// smartcore's.
    pub fn fit(set: &TrainingSet) -> Result<Self> {
        let examples = || set.training().iter().step_by(3);
        let classes = examples().map(|example| example.class as u32).collect();
        let settings = RandomForestClassifierParameters::default().with_n_trees(50);
        let summaries = matrix(examples().map(|example| &example.features.summary[..]))?;
        let forest = RandomForestClassifier::fit(&summaries, &classes, settings)?;
        Ok(Self { inputs: set.inputs(), classes: set.classes().to_vec(), forest })
    }
}

impl IntentClassifier for RandomForest {
    fn classify(&self, tracks: &[&History]) -> Result<Vec<Option<Intent>>, StageError> {
        let classify = |track: &&History| {
            let Some(features) = self.inputs.read(track) else { return Ok(None) };
            let winner = self.forest.predict(&matrix([&features.summary[..]])?)?[0];
            let votes = (0..)
                .zip(&self.classes)
                .map(|(index, class)| (class.clone(), f64::from(index == winner)));
            Ok(Some(Intent::new(votes.collect(), 0.0)))
        };
        tracks.iter().map(classify).collect()
    }
}

/// A linear regression on the summary features for each of the boxes' twelve coordinates.
pub struct LinearRegressor {
    inputs: Inputs,
    coordinates: Vec<LinearRegression<f64, f64, DenseMatrix<f64>, Vec<f64>>>,
}

impl LinearRegressor {
    /// Fits it to the training examples whose future is known.
    ///
    /// # Errors
    /// smartcore's.
    pub fn fit(set: &TrainingSet) -> Result<Self> {
        let examples: Vec<&Example> =
            set.training().iter().filter(|example| !example.future.is_empty()).collect();
        let summaries = matrix(examples.iter().map(|example| &example.features.summary[..]))?;
        let mut coordinates = Vec::new();
        for horizon_s in HORIZONS_S {
            let around = |example: &&Example| {
                BoundingBox::around(example.future[..=horizon_s].iter().copied())
            };
            let boxes: Vec<BoundingBox> = examples.iter().filter_map(around).collect();
            for corner in [BoundingBox::min, BoundingBox::max] {
                for axis in 0..3 {
                    let truths = boxes.iter().map(|bounds| corner(bounds)[axis]).collect();
                    coordinates.push(LinearRegression::fit(
                        &summaries,
                        &truths,
                        Default::default(),
                    )?);
                }
            }
        }
        Ok(Self { inputs: set.inputs(), coordinates })
    }

    fn airspace(&self, track: &History) -> Result<Option<Airspace>> {
        let (Some(features), Some(now)) = (self.inputs.read(track), track.recent().last()) else {
            return Ok(None);
        };
        let summary = matrix([&features.summary[..]])?;
        let outputs =
            self.coordinates.iter().map(|coordinate| Ok(coordinate.predict(&summary)?[0]));
        let outputs: Vec<f64> = outputs.collect::<Result<_>>()?;
        let boxes = outputs.chunks(6).zip(HORIZONS_S).map(|(corners, horizon_s)| {
            let [min, max] =
                [&corners[..3], &corners[3..]].map(|offset| now + Enu::from_row_slice(offset));
            let best = BoundingBox::between(min, max);
            BoxForecast { horizon_s: horizon_s as f64, best, bound: best, coverage: 0.0 }
        });
        Ok(Some(Airspace { boxes: boxes.collect(), paths: Vec::new() }))
    }
}

impl AirspacePredictor for LinearRegressor {
    fn predict(&self, tracks: &[(&History, &Intent)]) -> Result<Vec<Option<Airspace>>, StageError> {
        Ok(tracks.iter().map(|(track, _)| self.airspace(track)).collect::<Result<_>>()?)
    }
}

fn matrix<'a>(rows: impl IntoIterator<Item = &'a [f32]>) -> Result<DenseMatrix<f64>> {
    let rows = rows.into_iter().map(|row| row.iter().copied().map(f64::from).collect());
    Ok(DenseMatrix::from_2d_vec(&rows.collect())?)
}
