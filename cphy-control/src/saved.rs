//! The saved forms of the fitted models, and the checks on reading them.

use nalgebra::DMatrix;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    DiscreteSystem, DmdLqr, DmdLqrSettings, Dmdc, DmdcSettings, Error, OnlineDmdc, Richness, check,
    rows,
};

const FORMAT_VERSION: u32 = 1;

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT_VERSION => Ok(FORMAT_VERSION),
        found => Err(serde::de::Error::custom(format_args!(
            "the saved model has format version {found}, but the newest known is {FORMAT_VERSION}"
        ))),
    }
}

#[derive(Serialize, Deserialize)]
struct Rows(#[serde(with = "rows")] DMatrix<f64>);

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedDmdc {
    #[serde(deserialize_with = "known_version")]
    format_version: u32,
    system: DiscreteSystem,
    residual_rms: Vec<f64>,
    richness: Richness,
    basis: Option<Rows>,
}

impl From<Dmdc> for SavedDmdc {
    fn from(Dmdc { system, residual_rms, richness, basis }: Dmdc) -> Self {
        let basis = basis.map(Rows);
        Self { format_version: FORMAT_VERSION, system, residual_rms, richness, basis }
    }
}

impl TryFrom<SavedDmdc> for Dmdc {
    type Error = Error;

    fn try_from(saved: SavedDmdc) -> Result<Self, Error> {
        let SavedDmdc { system, residual_rms, richness, basis, .. } = saved;
        let (states, basis) = (system.states(), basis.map(|basis| basis.0));
        check::vector("residuals", &residual_rms, states)?;
        if let Some(basis) = &basis {
            check::finite("the basis", basis, (states, basis.ncols().clamp(1, states)))?;
        }
        // The states alone are the regressors if B was known.
        let known_b = richness.singular_values.len() == states;
        let regressors = if known_b { states } else { states + system.inputs() };
        let lists = [&richness.singular_values, &richness.sensitivities].into_iter();
        for list in lists.chain(&richness.unexcited).chain(&richness.weak) {
            cphy_core::Error::check_length("regressors", regressors, list.len())?;
        }
        let rank = richness.rank;
        cphy_core::Error::check(
            "the rank",
            rank as f64,
            rank <= regressors,
            "at most the regressors",
        )?;
        Ok(Self { system, residual_rms, richness, basis })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedDmdLqr {
    #[serde(deserialize_with = "known_version")]
    format_version: u32,
    model: Dmdc,
    step_s: f64,
    settings: DmdLqrSettings,
}

impl From<DmdLqr> for SavedDmdLqr {
    fn from(DmdLqr { model, step_s, settings, .. }: DmdLqr) -> Self {
        Self { format_version: FORMAT_VERSION, model, step_s, settings }
    }
}

impl TryFrom<SavedDmdLqr> for DmdLqr {
    type Error = Error;

    fn try_from(saved: SavedDmdLqr) -> Result<Self, Error> {
        Self::design(saved.model, saved.step_s, &saved.settings)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedOnlineDmdc {
    #[serde(deserialize_with = "known_version")]
    format_version: u32,
    states: usize,
    inputs: usize,
    settings: DmdcSettings,
    forgetting: f64,
    factor: Rows,
    samples: f64,
    recent: Vec<f64>,
    waiting: Vec<f64>,
}

impl From<OnlineDmdc> for SavedOnlineDmdc {
    fn from(OnlineDmdc { snapshots, forgetting, recent, waiting }: OnlineDmdc) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            states: snapshots.states,
            inputs: snapshots.inputs,
            settings: snapshots.settings,
            forgetting,
            factor: Rows(snapshots.triangle.transposed),
            samples: snapshots.triangle.samples,
            recent: recent.values().to_vec(),
            waiting: waiting.values().to_vec(),
        }
    }
}

impl TryFrom<SavedOnlineDmdc> for OnlineDmdc {
    type Error = Error;

    fn try_from(saved: SavedOnlineDmdc) -> Result<Self, Error> {
        let SavedOnlineDmdc { states, inputs, settings, factor: Rows(factor), .. } = saved;
        // Checked first, so that a small file cannot ask for a large factor.
        let variables = settings.variables(states, inputs);
        check::finite("the factor", &factor, (variables, variables))?;
        let mut online = Self::new(states, inputs, &settings)?.with_forgetting(saved.forgetting)?;
        online.snapshots.triangle.transposed = factor.lower_triangle();
        online.snapshots.triangle.samples =
            cphy_core::Error::check_not_negative("the number of samples", saved.samples)?;
        // The waiting steps never fill their queue.
        let most = [online.recent.room(), online.waiting.room() - variables];
        for (name, values, queue, each, most) in [
            ("recent values", saved.recent, &mut online.recent, states + inputs, most[0]),
            ("waiting values", saved.waiting, &mut online.waiting, variables, most[1]),
        ] {
            check::vector(name, &values, (values.len() / each * each).min(most))?;
            queue.extend(&values);
        }
        Ok(online)
    }
}
