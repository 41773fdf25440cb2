use cphy_core::scores::ConfusionMatrix;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::Serialize;

use super::{GridCell, GridSettings};
use crate::Error;

/// The traffic of one sample at one step, and what became of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Snapshot {
    /// When it was taken.
    pub step: usize,
    /// The cells that are occupied then, one step earlier and two steps earlier.
    pub occupied: [Vec<GridCell>; Self::FRAMES],
    /// Whether a drone enters the zone at any step of the sample.
    pub is_conflict: bool,
}

impl Snapshot {
    /// How many steps it holds.
    pub const FRAMES: usize = 3;
}

/// The paper's random split. No sample is on both sides.
#[derive(Debug, Clone)]
pub struct Split {
    /// 60% of the snapshots.
    pub training: Vec<Snapshot>,
    /// The other 40%.
    pub test: Vec<Snapshot>,
}

impl Split {
    /// Shuffles and splits.
    pub fn new(mut snapshots: Vec<Snapshot>, seed: u64) -> Self {
        snapshots.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let test = snapshots.split_off(snapshots.len() * 3 / 5);
        Self { training: snapshots, test }
    }

    /// The test snapshots of the rarer outcome, and as many of the other.
    pub fn balanced_test(&self) -> Vec<Snapshot> {
        let (conflicts, others): (Vec<_>, Vec<_>) = self.test.iter().partition(|at| at.is_conflict);
        conflicts.into_iter().zip(others).flat_map(|(a, b)| [a.clone(), b.clone()]).collect()
    }
}

/// The paper's three rates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcomes {
    /// (TP + TN) / all.
    pub accuracy: f64,
    /// TP / (TP + FN).
    pub sensitivity: f64,
    /// TN / (TN + FP).
    pub specificity: f64,
}

impl Outcomes {
    /// Scores one answer for each snapshot; `true` foretells a conflict.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there are none, or not one for each.
    pub fn new(
        snapshots: &[Snapshot],
        answers: impl IntoIterator<Item = bool>,
    ) -> Result<Self, Error> {
        let answers: Vec<usize> = answers.into_iter().map(usize::from).collect();
        cphy_core::Error::check_length("answers", snapshots.len(), answers.len())?;
        let truths = snapshots.iter().map(|snapshot| usize::from(snapshot.is_conflict));
        let matrix = ConfusionMatrix::new(2, truths.zip(answers))?;
        let classes = matrix.per_class();
        let [specificity, sensitivity] =
            [0, 1].map(|at| classes[at].as_ref().map_or(0.0, |class| class.recall));
        Ok(Self { accuracy: matrix.accuracy(), sensitivity, specificity })
    }
}

/// The baseline: a conflict is foretold if any drone is within some steps of the zone.
#[derive(Debug, Clone)]
pub struct DistanceRule {
    grid: GridSettings,
    cells: u32,
}

impl DistanceRule {
    /// Picks the distance with the highest sum of sensitivity and specificity on `snapshots`.
    pub fn fit(snapshots: &[Snapshot], grid: &GridSettings) -> Self {
        let cases: Vec<_> =
            snapshots.iter().map(|at| (nearest(at, grid), at.is_conflict)).collect();
        let conflicts = cases.iter().filter(|case| case.1).count();
        // Each right answer counts as many as there are cases of the other outcome.
        let merit = |&cells: &u32| -> usize {
            let right = cases.iter().filter(|case| (case.0 <= cells) == case.1);
            right.map(|case| if case.1 { cases.len() - conflicts } else { conflicts }).sum()
        };
        let distances = (0..=2 * grid.side.clamp(0, 256).unsigned_abs()).rev();
        Self { grid: grid.clone(), cells: distances.max_by_key(merit).unwrap_or(0) }
    }

    /// That distance, along rows and columns.
    pub fn cells(&self) -> u32 {
        self.cells
    }

    /// Whether it foretells a conflict.
    pub fn predict(&self, snapshot: &Snapshot) -> bool {
        nearest(snapshot, &self.grid) <= self.cells
    }
}

fn nearest(snapshot: &Snapshot, grid: &GridSettings) -> u32 {
    let offsets = snapshot.occupied[0].iter().map(|&cell| grid.offset_from_zone(cell));
    offsets
        .map(|[x, y]| x.unsigned_abs().saturating_add(y.unsigned_abs()))
        .min()
        .unwrap_or(u32::MAX)
}
