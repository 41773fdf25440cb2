use super::{add_column, carry, check_densities, jacobian_of, with_white_acceleration};
use crate::{Error, Gaussian, Matrix, MotionModel, Vector};

/// A level turn at a steady speed and an unknown rate, with constant velocity upward. The state is
/// position, velocity and the turn rate `ω` in rad/s, positive anticlockwise.
///
/// In a step the horizontal velocity turns by `ω t` and the position follows its arc. Noise is
/// that of [`ConstantVelocity`](crate::ConstantVelocity), and `ω` takes a random walk.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CoordinatedTurn {
    density: [f64; 3],
    turn_density: f64,
}

impl CoordinatedTurn {
    /// The model with the spectral density of acceleration east, north and up, in m²/s³, and that
    /// of the turn rate's change, in rad²/s³.
    ///
    /// # Errors
    /// [`Error::Invalid`] if a density is negative or NaN.
    pub fn new(density: [f64; 3], turn_density: f64) -> Result<Self, Error> {
        let turn_density =
            cphy_core::Error::check_not_negative("the turn noise density", turn_density)?;
        Ok(Self { density: check_densities(density)?, turn_density })
    }

    #[inline(always)]
    fn with_noise(&self, mut covariance: Matrix<7>, step_s: f64) -> Matrix<7> {
        covariance[(6, 6)] += self.turn_density * step_s;
        with_white_acceleration(covariance, self.density, step_s)
    }
}

/// 1/2! and 1/3!, 1/4! and 1/5!, and so on.
const INVERSE_FACTORIALS: [[f64; 2]; 8] = {
    let (mut pairs, mut last, mut k) = ([[0.0; 2]; 8], 1.0, 0);
    while k < 16 {
        last /= (k + 2) as f64;
        pairs[k / 2][k % 2] = last;
        k += 1;
    }
    pairs
};

/// One step of a turn, from one state.
pub(crate) struct Bend {
    step_s: f64,
    pub sin: f64,
    pub cos: f64,
    /// Metres moved along and across the first heading, for each m/s of speed.
    pub along: f64,
    pub across: f64,
    /// The derivatives by `ω` of east and north, and of their velocities.
    pub by_rate: [(usize, f64); 4],
}

impl Bend {
    #[inline(always)]
    fn new(state: &Vector<7>, t: f64) -> Self {
        Self::at([state[3], state[4]], state[6], t)
    }

    /// From a level velocity and a turn rate.
    #[inline(always)]
    pub fn at([east, north]: [f64; 2], rate: f64, t: f64) -> Self {
        let angle = rate * t;
        let square = angle * angle;
        // (1 - sin a / a) / a² and (1 - cos a) / a², by series where those would cancel.
        let (lag, sag) = if angle.abs() < 0.75 {
            let add_terms = |(lag, sag): (f64, f64), [even, odd]: [f64; 2]| {
                (odd - square * lag, even - square * sag)
            };
            INVERSE_FACTORIALS.into_iter().rev().fold((0.0, 0.0), add_terms)
        } else {
            ((1.0 - angle.sin() / angle) / square, (1.0 - angle.cos()) / square)
        };
        // sin a / a and (1 - cos a) / a, with their slopes.
        let (along, across) = (1.0 - square * lag, angle * sag);
        let (along_slope, across_slope) = (angle * (lag - sag), along - sag);
        let (sin, cos) = (angle * along, 1.0 - angle * across);
        let by_rate = [
            (0, t * t * (along_slope * east - across_slope * north)),
            (1, t * t * (across_slope * east + along_slope * north)),
            (3, -t * (sin * east + cos * north)),
            (4, t * (cos * east - sin * north)),
        ];
        Self { step_s: t, sin, cos, along: t * along, across: t * across, by_rate }
    }

    /// The part of `A ← A Fᵀ` that is linear at a known turn rate.
    #[inline(always)]
    fn turn<const R: usize>(&self, matrix: &mut Matrix<R, 7>) {
        add_column(matrix, 2, self.step_s, 5);
        let columns = &mut matrix.data.0;
        let (east, north) = (columns[3], columns[4]);
        for row in 0..R {
            columns[0][row] += self.along * east[row] - self.across * north[row];
            columns[1][row] += self.across * east[row] + self.along * north[row];
            columns[3][row] = self.cos * east[row] - self.sin * north[row];
            columns[4][row] = self.sin * east[row] + self.cos * north[row];
        }
    }

    #[inline(always)]
    fn apply(&self, matrix: &mut Matrix<7>) {
        self.turn(matrix);
        for (column, slope) in self.by_rate {
            add_column(matrix, column, slope, 6);
        }
    }

    #[inline(always)]
    fn advance(&self, state: &Vector<7>) -> Vector<7> {
        let mut row = state.transpose();
        self.turn(&mut row);
        row.transpose()
    }
}

impl MotionModel<7> for CoordinatedTurn {
    fn advance(&self, state: &Vector<7>, step_s: f64) -> Vector<7> {
        Bend::new(state, step_s).advance(state)
    }

    fn noise(&self, step_s: f64) -> Matrix<7> {
        self.with_noise(Matrix::zeros(), step_s)
    }

    fn jacobian(&self, state: &Vector<7>, step_s: f64) -> Matrix<7> {
        let bend = Bend::new(state, step_s);
        jacobian_of(|matrix| bend.apply(matrix))
    }

    #[inline]
    fn propagate(&self, state: &Gaussian<7>, step_s: f64) -> Gaussian<7> {
        let bend = Bend::new(&state.mean, step_s);
        let carried = carry(&state.covariance, |matrix| bend.apply(matrix));
        Gaussian { mean: bend.advance(&state.mean), covariance: self.with_noise(carried, step_s) }
    }
}
