//! Four modes side by side, one in each lane of a SIMD vector.
//!
//! Every mode has room for nine states, and those that it lacks are zero. Lanes beyond the last
//! mode repeat it, so that they stay finite, and are left out of every sum.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use crate::{Gaussian, Matrix, Vector};

pub(super) const LANES: usize = 4;
pub(super) const STATES: usize = 9;
pub(super) type Lanes = [f64; LANES];

/// A loop over states that is always unrolled, so that its indices are constants.
macro_rules! each {
    ($index:ident in $states:expr => $body:expr) => {
        $crate::imm::bank::unrolled(
            $states,
            #[inline(always)]
            |$index: usize| $body,
        )
    };
}
pub(super) use each;

#[inline(always)]
pub(super) fn unrolled(states: std::ops::Range<usize>, mut body: impl FnMut(usize)) {
    macro_rules! at {
        ($($index:literal)*) => { $(if states.start <= $index && $index < states.end { body($index) })* };
    }
    at!(0 1 2 3 4 5 6 7 8);
}

/// The place of a covariance in the lower triangle, which is kept row by row.
#[inline(always)]
pub(super) const fn at(row: usize, column: usize) -> usize {
    if row >= column { row * (row + 1) / 2 + column } else { column * (column + 1) / 2 + row }
}

/// The modes' probabilities and beliefs: [`Lanes`] at rest, and vectors at work.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub(super) struct Bank<T = Lanes> {
    pub probability: T,
    pub mean: [T; STATES],
    pub covariance: [T; at(STATES, 0)],
}

impl<T: Copy> Bank<T> {
    #[inline(always)]
    pub fn filled(value: T) -> Self {
        Self { probability: value, mean: [value; _], covariance: [value; _] }
    }
}

impl<S: Simd> Bank<f64x4<S>> {
    #[inline(always)]
    pub fn store(&self, bank: &mut Bank) {
        bank.probability = self.probability.into();
        each!(row in 0..STATES => {
            bank.mean[row] = self.mean[row].into();
            each!(column in 0..row + 1 => {
                bank.covariance[at(row, column)] = self.covariance[at(row, column)].into();
            });
        });
    }
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, lanes: &Lanes) -> f64x4<S> {
    f64x4::load_array_ref(simd, lanes)
}

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f64) -> f64x4<S> {
    f64x4::splat(simd, value)
}

/// One for each lane of the bank at `index` that holds one of `modes`, and zero for the rest.
#[inline(always)]
pub(super) fn in_use<S: Simd>(simd: S, index: usize, modes: usize) -> f64x4<S> {
    let is_used = load(simd, &[0.0, 1.0, 2.0, 3.0]).simd_lt((modes - LANES * index) as f64);
    is_used.select(splat(simd, 1.0), splat(simd, 0.0))
}

/// The mode in each lane of each bank.
pub(super) fn modes_by_lane(modes: usize) -> impl Iterator<Item = [usize; LANES]> {
    let firsts = (0..modes).step_by(LANES);
    firsts.map(move |first| std::array::from_fn(|lane| (first + lane).min(modes - 1)))
}

impl Bank {
    /// The first `N` states of the mode in `lane`.
    pub fn get<const N: usize>(&self, lane: usize) -> Gaussian<N> {
        Gaussian {
            mean: Vector::from_fn(|row, _| self.mean[row][lane]),
            covariance: Matrix::from_fn(|row, column| self.covariance[at(row, column)][lane]),
        }
    }

    /// Sets the first `N` states of the mode in `lane`.
    #[inline]
    pub fn set<const N: usize>(&mut self, lane: usize, belief: &Gaussian<N>) {
        for row in 0..N {
            self.mean[row][lane] = belief.mean[row];
            for column in 0..=row {
                self.covariance[at(row, column)][lane] = belief.covariance[(row, column)];
            }
        }
    }

    /// Mixes in `other`, which has the same modes, with the weight `share`.
    #[inline(always)]
    pub fn blend(&mut self, simd: impl Simd, other: &Self, share: f64) {
        let added = load(simd, &other.probability) * share;
        let probability = load(simd, &self.probability) * (1.0 - share) + added;
        self.probability = probability.into();
        let theirs = added.simd_gt(0.0).select(added / probability, splat(simd, 0.0));
        let ours = splat(simd, 1.0) - theirs;
        let mut apart = [ours; STATES];
        each!(row in 0..STATES => {
            apart[row] = load(simd, &other.mean[row]) - load(simd, &self.mean[row]);
            self.mean[row] = theirs.mul_add(apart[row], load(simd, &self.mean[row])).into();
            let weighted = theirs * apart[row];
            each!(column in 0..row + 1 => {
                let own = &mut self.covariance[at(row, column)];
                let spread = weighted.mul_add(apart[column], load(simd, own));
                *own = ours.mul_add(spread, theirs * load(simd, &other.covariance[at(row, column)])).into();
            });
        });
    }
}

/// The mean and covariance of position and velocity over the first `modes` of `banks`. Unless
/// `WHOLE`, the covariance has only its diagonal.
#[inline(always)]
pub(super) fn mixture<const WHOLE: bool>(
    simd: impl Simd,
    banks: &[Bank],
    modes: usize,
) -> Gaussian<6> {
    let mut mixed = Gaussian { mean: Vector::zeros(), covariance: Matrix::zeros() };
    for (index, bank) in banks.iter().enumerate() {
        let weight = load(simd, &bank.probability) * in_use(simd, index, modes);
        each!(row in 0..6 => mixed.mean[row] += (weight * load(simd, &bank.mean[row])).reduce_sum());
    }
    for (index, bank) in banks.iter().enumerate() {
        let weight = load(simd, &bank.probability) * in_use(simd, index, modes);
        let mut apart = [weight; 6];
        each!(row in 0..6 => {
            apart[row] = load(simd, &bank.mean[row]) - mixed.mean[row];
            each!(column in (if WHOLE { 0 } else { row })..row + 1 => {
                let own = load(simd, &bank.covariance[at(row, column)]);
                let columns = &mut mixed.covariance.data.0;
                columns[column][row] += (weight * apart[row].mul_add(apart[column], own)).reduce_sum();
                columns[row][column] = columns[column][row];
            });
        });
    }
    mixed
}
