//! A mixture density over the future path: several courses, each with a probability and a spread.

use std::f64::consts::SQRT_2;

use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::activation::log_softmax;
use cphy_core::{Enu, PathPoint, PossiblePath};
use cphy_nn::{Examples, Init, Pass};

use super::FARTHEST_S;
use crate::inputs::{Frame, Layout};
use crate::network::{Batch, Network, values};
use crate::preprocessing::Preprocessing;
use crate::{Error, Example, NetworkSettings};

const COURSES: usize = 10;
const POINTS: usize = 6;
const STEP_S: usize = FARTHEST_S / POINTS;
/// Ahead, left and up for each point of a course.
const VALUES: usize = 3 * POINTS;
/// The errors along a course are far from independent, so they count as this many points.
const INDEPENDENT_POINTS: f64 = 1.5;

#[derive(Module, Debug)]
pub(super) struct Paths {
    network: Network,
}

/// Positions are divided by their share of the horizon, so all points have a like size.
struct Mixture {
    /// `[tracks, COURSES, 1]`.
    log_weights: Tensor<3>,
    /// `[tracks, COURSES, VALUES]`.
    means: Tensor<3>,
    /// The same shape: the logarithms of the Laplace distributions' scales.
    log_scales: Tensor<3>,
}

impl Paths {
    pub fn new(settings: &NetworkSettings, layout: Layout, init: &mut Init) -> Self {
        Self { network: Network::new(settings, layout, COURSES * (2 * VALUES + 1), init) }
    }

    /// Each track's courses, the likeliest first.
    pub fn predict(
        &self,
        batch: &Batch,
        frames: &[&Frame],
        pass: &mut Pass,
    ) -> Result<Vec<Vec<PossiblePath>>, Error> {
        let Mixture { log_weights, means, log_scales } = self.mixture(batch, pass);
        let (weights, means, scales) =
            (values(log_weights.exp())?, values(means)?, values(log_scales.exp())?);
        let mut courses = weights.iter().zip(means.chunks(VALUES).zip(scales.chunks(VALUES)));
        let tracks = frames.iter().map(|frame| {
            let paths =
                courses.by_ref().take(COURSES).map(|(&weight, (means, scales))| PossiblePath {
                    probability: weight.into(),
                    points: (0..POINTS).map(|index| point(index, means, scales, frame)).collect(),
                });
            let mut paths: Vec<PossiblePath> = paths.collect();
            paths.sort_by(|a, b| b.probability.total_cmp(&a.probability));
            paths
        });
        Ok(tracks.collect())
    }

    fn mixture(&self, batch: &Batch, pass: &mut Pass) -> Mixture {
        let outputs = self.network.forward(batch, pass).values;
        let tracks = outputs.dims()[0];
        let part = |first: usize, width: usize| {
            outputs
                .clone()
                .narrow(2, first * COURSES, width * COURSES)
                .reshape([tracks, COURSES, width])
        };
        Mixture {
            log_weights: log_softmax(part(2 * VALUES, 1), 1),
            means: part(0, VALUES),
            log_scales: (part(VALUES, VALUES) - 1.0).clamp(-4.5, 3.0),
        }
    }
}

fn share(index: usize) -> f64 {
    (index + 1) as f64 / POINTS as f64
}

fn point(index: usize, means: &[f32], scales: &[f32], frame: &Frame) -> PathPoint {
    let [mean, scale] = [means, scales]
        .map(|values| Enu::from_fn(|axis, _| values[3 * index + axis].into()) * share(index));
    PathPoint {
        horizon_s: ((index + 1) * STEP_S) as f64,
        position: frame.unscaled(mean),
        // A Laplace distribution's variance is twice its scale squared.
        horizontal_sigma_m: scale.xy().norm() * frame.horizontal_m,
        vertical_sigma_m: SQRT_2 * scale.z * frame.vertical_m,
    }
}

/// Examples whose future is known.
pub(super) struct Courses<'a> {
    pub examples: &'a [&'a Example],
    pub preprocessing: &'a Preprocessing,
}

impl Examples<Paths> for Courses<'_> {
    fn count(&self) -> usize {
        self.examples.len()
    }

    /// The negative log-likelihood of the true course.
    fn loss(&self, paths: &Paths, indices: &[usize], pass: &mut Pass) -> Tensor<1> {
        let examples = || indices.iter().map(|&index| self.examples[index]);
        let batch = self.preprocessing.batch(examples().map(|example| &example.features), pass);
        let Mixture { log_weights, means, log_scales } = paths.mixture(&batch, pass);
        let mut truth = Vec::with_capacity(indices.len() * COURSES * VALUES);
        for Example { features, future, .. } in examples() {
            let frame = &features.frame;
            let point = |index: usize| {
                frame.scaled(frame.origin + future[(index + 1) * STEP_S]) / share(index)
            };
            let course: [[f32; 3]; POINTS] =
                std::array::from_fn(|index| point(index).cast().into());
            (0..COURSES).for_each(|_| truth.extend_from_slice(course.as_flattened()));
        }
        let error = (pass.tensor(truth, means.dims()) - means).abs();
        let surprise = (error * log_scales.clone().neg().exp() + log_scales).sum_dim(2);
        let joint = log_weights - surprise * (INDEPENDENT_POINTS / POINTS as f64);
        // log Σ exp, read off the first course.
        (log_softmax(joint.clone(), 1) - joint).narrow(1, 0, 1).mean()
    }
}
