//! Evening out the classes of a training set.

use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Augmentation;
use super::network::Row;
use crate::random::Random;

const SMOTE_NEIGHBOURS: usize = 5;
const MOST_CLUSTERING_ROUNDS: usize = 20;

/// What is done about unequal classes, to the training logs alone, once they are sampled and
/// standardised.
///
/// A *factor* from 1 to 100 multiplies each smaller class, up to the size of the largest; the
/// paper has 1.5, 2 and 2.5. A *share* above 0 and up to 1 of the largest class is kept, down to
/// the size of the next; the paper has 0.75, 0.5 and 0.25.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Rebalancing {
    /// Nothing, which did best in the paper.
    #[default]
    None,
    /// Random logs are repeated, by this factor.
    Oversample(f64),
    /// New logs are put between a log and one of the five nearest of its class, by this factor.
    Smote(f64),
    /// This share is kept, at random.
    Undersample(f64),
    /// The class is replaced by the centres of this share of as many k-means clusters.
    ClusterCentroids(f64),
    /// Changed copies are added, by this factor. Each copy gets one of the changes, and each of
    /// the others half of the time.
    Augment(f64, Vec<Augmentation>),
}

impl Rebalancing {
    pub(super) fn check(&self) -> Result<(), cphy_core::Error> {
        use cphy_core::Error;
        match *self {
            Self::None => Ok(()),
            Self::Augment(_, ref changes) if changes.is_empty() => {
                Err(Error::Empty { what: "augmentations" })
            }
            Self::Oversample(factor) | Self::Smote(factor) | Self::Augment(factor, _) => {
                let fits = (1.0..=100.0).contains(&factor);
                Error::check("the factor", factor, fits, "from 1 to 100").map(drop)
            }
            Self::Undersample(share) | Self::ClusterCentroids(share) => {
                let fits = share > 0.0 && share <= 1.0;
                Error::check("the share to keep", share, fits, "above 0 and up to 1").map(drop)
            }
        }
    }

    /// The rows to train on, from those of each class. No class may be empty.
    pub(super) fn apply(
        &self,
        classes: Vec<Vec<Vec<f32>>>,
        channels: usize,
        random: &mut Random,
    ) -> Vec<Row> {
        let mut sizes = Vec::from_iter(classes.iter().map(Vec::len));
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        let mut balanced = Vec::new();
        for (class, mut rows) in classes.into_iter().enumerate() {
            let size = rows.len();
            let times = |factor: f64| (size as f64 * factor).round() as usize;
            let added = |factor| 0..times(factor).min(sizes[0]) - size;
            let kept = |share| times(share).max(sizes[1]).min(size);
            rows.shuffle(&mut random.0);
            // Shuffled rows taken in turn are random, and none is used twice before all are once.
            let new: Vec<Vec<f32>> = match *self {
                Self::None => Vec::new(),
                Self::Oversample(factor) => added(factor).map(|i| rows[i % size].clone()).collect(),
                Self::Smote(factor) => {
                    added(factor).map(|i| smote(&rows, i % size, random)).collect()
                }
                Self::Augment(factor, ref changes) => added(factor)
                    .map(|i| augmented(&rows[i % size], changes, channels, random))
                    .collect(),
                Self::Undersample(share) => {
                    rows.truncate(kept(share));
                    Vec::new()
                }
                Self::ClusterCentroids(share) => centroids(std::mem::take(&mut rows), kept(share)),
            };
            balanced.extend(rows.into_iter().chain(new).map(|values| Row { values, class }));
        }
        balanced
    }
}

fn augmented(
    row: &[f32],
    changes: &[Augmentation],
    channels: usize,
    random: &mut Random,
) -> Vec<f32> {
    let certain = random.pick(changes);
    changes.iter().fold(row.to_vec(), |row, &change| {
        if change == certain || random.chance(0.5) {
            change.apply(&row, channels, random)
        } else {
            row
        }
    })
}

/// A row on the line from `rows[from]` to a near neighbour, with the gaps of the former.
fn smote(rows: &[Vec<f32>], from: usize, random: &mut Random) -> Vec<f32> {
    let row = &rows[from];
    let others = rows.iter().enumerate().filter(|(index, _)| *index != from);
    let mut nearest = Vec::from_iter(others.map(|(_, other)| (distance(row, other), other)));
    nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
    nearest.truncate(SMOTE_NEIGHBOURS);
    let neighbour = nearest.choose(&mut random.0).map_or(row, |found| found.1);
    let share = random.between(0.0, 1.0) as f32;
    let between = |(&a, &b): (&f32, &f32)| if b.is_nan() { a } else { a + share * (b - a) };
    row.iter().zip(neighbour).map(between).collect()
}

/// The centres that Lloyd's algorithm reaches from the first `count` of `rows`.
fn centroids(rows: Vec<Vec<f32>>, count: usize) -> Vec<Vec<f32>> {
    if count == rows.len() {
        return rows;
    }
    let (mut centres, mut clusters) = (rows[..count].to_vec(), Vec::new());
    for _ in 0..MOST_CLUSTERING_ROUNDS {
        let nearest = |row: &Vec<f32>| {
            let distances = centres.iter().map(|centre| distance(row, centre)).enumerate();
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |found| found.0)
        };
        let found: Vec<usize> = rows.par_iter().map(nearest).collect();
        if found == clusters {
            break;
        }
        clusters = found;
        let mut members = vec![Vec::new(); count];
        clusters.iter().zip(&rows).for_each(|(&cluster, row)| members[cluster].push(row));
        for (centre, members) in centres.iter_mut().zip(members).filter(|(_, all)| !all.is_empty())
        {
            for (index, value) in centre.iter_mut().enumerate() {
                let present = members.iter().map(|row| row[index]).filter(|value| !value.is_nan());
                let found = present.clone().count();
                // A centre that had whatever any member has would be fuller than a real log.
                let is_usual = 2 * found >= members.len();
                *value = if is_usual { present.sum::<f32>() / found as f32 } else { f32::NAN };
            }
        }
    }
    centres
}

/// The squared distance between standard scores. A value that only one row has counts as 2, the
/// mean squared difference of two unrelated scores.
fn distance(a: &[f32], b: &[f32]) -> f32 {
    let term = |(a, b): (&f32, &f32)| match (a.is_nan(), b.is_nan()) {
        (false, false) => (a - b).powi(2),
        (true, true) => 0.0,
        _ => 2.0,
    };
    a.iter().zip(b).map(term).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows of each class after `method`, where row i of a class was `[i, 2i, missing]`.
    fn after(method: &Rebalancing, sizes: [usize; 3]) -> [Vec<Vec<f32>>; 3] {
        let rows =
            |size| Vec::from_iter((0..size).map(|i| vec![i as f32, 2.0 * i as f32, f32::NAN]));
        let balanced = method.apply(sizes.map(rows).into(), 1, &mut Random::new(1, 0));
        let of = |class| balanced.iter().filter(move |row| row.class == class);
        [0, 1, 2].map(|class| of(class).map(|row| row.values.clone()).collect())
    }

    #[test]
    fn classes_reach_the_stated_sizes_and_never_overtake() {
        use Rebalancing::*;
        for (method, expected) in [
            (None, [4, 40, 20]),
            (Oversample(1.5), [6, 40, 30]),
            (Smote(2.5), [10, 40, 40]),
            (Augment(2.0, Augmentation::ALL.into()), [8, 40, 40]),
            (Undersample(0.75), [4, 30, 20]),
            (ClusterCentroids(0.25), [4, 20, 20]),
        ] {
            assert_eq!(after(&method, [4, 40, 20]).map(|rows| rows.len()), expected, "{method:?}");
        }
    }

    #[test]
    fn smote_stays_on_the_line_between_neighbours() {
        let [new, _, lone] = after(&Rebalancing::Smote(3.0), [10, 40, 1]);
        assert_eq!(new.iter().filter(|row| row[0].fract() != 0.0).count(), 20);
        for row in new.iter().chain(&lone) {
            assert!((0.0..=9.0).contains(&row[0]) && row[1] == 2.0 * row[0] && row[2].is_nan());
        }
    }

    #[test]
    fn centroids_are_the_means_of_the_values_that_are_present() {
        let nan = f32::NAN;
        let rows = [[0.0, 4.0], [1.0, nan], [2.0, 6.0], [100.0, nan], [102.0, nan], [104.0, 1.0]];
        let centres = centroids(rows.map(Vec::from).into(), 2);
        let (low, high) = if centres[0][0] < centres[1][0] { (0, 1) } else { (1, 0) };
        assert_eq!(centres[low], [1.0, 5.0]);
        assert!(centres[high][0] == 102.0 && centres[high][1].is_nan());
    }
}
