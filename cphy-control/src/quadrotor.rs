use cphy_core::Enu;
use nalgebra::{DMatrix, Vector6};
use serde::{Deserialize, Serialize};

use crate::{ContinuousSystem, Error, check};

/// Which way a tilt pushes the drone. Published models and logs use both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TiltConvention {
    /// ẍ = +g θ and ÿ = −g φ: Eq. 2, linearised.
    PitchForward,
    /// ẍ = −g θ and ÿ = +g φ: Eq. 16.
    PitchBackward,
}

impl TiltConvention {
    /// The sign of ẍ for a positive pitch.
    pub fn sign(self) -> f64 {
        match self {
            Self::PitchForward => 1.0,
            Self::PitchBackward => -1.0,
        }
    }
}

/// The attitude and thrust that drive a [`Quadrotor`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct QuadrotorInput {
    /// Roll φ, in radians.
    pub roll: f64,
    /// Pitch θ, in radians.
    pub pitch: f64,
    /// Yaw ψ, in radians anticlockwise from east.
    pub yaw: f64,
    /// The total thrust μ, in newtons.
    pub thrust_n: f64,
}

/// A quadrotor as a point mass whose attitude is an input (Eq. 2).
///
/// Its state is position and velocity, east, north and up: (x, y, z, vx, vy, vz) in m and m/s.
/// The default is the paper's drone, without drag.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quadrotor {
    /// The mass. Default 0.467.
    pub mass_kg: f64,
    /// The acceleration of gravity. Default 9.81.
    pub gravity_m_s2: f64,
    /// Linear drag: it adds −`drag_per_s` × velocity to the acceleration. Default 0.
    pub drag_per_s: f64,
    /// The signs of the tilt. Default [`TiltConvention::PitchBackward`].
    pub convention: TiltConvention,
}

impl Default for Quadrotor {
    fn default() -> Self {
        Self {
            mass_kg: 0.467,
            gravity_m_s2: 9.81,
            drag_per_s: 0.0,
            convention: TiltConvention::PitchBackward,
        }
    }
}

impl Quadrotor {
    /// The drag of the paper's Table 8.
    pub const PAPER_DRAG_PER_S: f64 = 0.5323;

    /// The thrust that carries the weight, in newtons.
    pub fn hover_thrust_n(&self) -> f64 {
        self.mass_kg * self.gravity_m_s2
    }

    /// The state's rate of change (Eq. 2, with drag).
    ///
    /// # Errors
    /// [`Error::NonFinite`], and [`Error::Invalid`] unless mass and gravity are above zero and the
    /// drag is not negative.
    pub fn derivative(
        &self,
        state: &Vector6<f64>,
        input: &QuadrotorInput,
    ) -> Result<Vector6<f64>, Error> {
        self.check_motion(state, input)?;
        Ok(self.rate(state, input))
    }

    /// The state after holding `input` for `step_s` seconds. The equation is then linear, so the
    /// result is exact for any step.
    ///
    /// # Errors
    /// Those of [`derivative`](Self::derivative), and [`Error::Invalid`] unless the step is above
    /// zero.
    pub fn step(
        &self,
        state: &Vector6<f64>,
        input: &QuadrotorInput,
        step_s: f64,
    ) -> Result<Vector6<f64>, Error> {
        self.check_motion(state, input)?;
        let decay = self.drag_per_s * cphy_core::Error::check_positive("the step", step_s)?;
        // The first and second integrals of exp(−drag t), over the step and its square.
        let (once, twice) = if decay < 1e-3 {
            let twice = 0.5 - decay * (1.0 / 6.0 - decay * (1.0 / 24.0 - decay / 120.0));
            (1.0 - decay * twice, twice)
        } else {
            let once = -(-decay).exp_m1() / decay;
            (once, (1.0 - once) / decay)
        };
        let rate = self.rate(state, input);
        Ok(Vector6::from_fn(|row, _| match row {
            0..3 => state[row] + step_s * (rate[row] + step_s * twice * rate[row + 3]),
            _ => state[row] + step_s * once * rate[row],
        }))
    }

    /// The linearisation at hover with zero yaw (Eq. 16, with drag). Its inputs are roll, pitch,
    /// and the thrust above [`hover_thrust_n`](Self::hover_thrust_n).
    ///
    /// # Errors
    /// [`Error::Invalid`] unless mass and gravity are above zero and the drag is not negative.
    pub fn hover_model(&self) -> Result<ContinuousSystem, Error> {
        self.check()?;
        let (mut a, mut b) = (DMatrix::zeros(6, 6), DMatrix::zeros(6, 3));
        for axis in 0..3 {
            a[(axis, axis + 3)] = 1.0;
            a[(axis + 3, axis + 3)] -= self.drag_per_s;
        }
        b[(3, 1)] = self.convention.sign() * self.gravity_m_s2;
        b[(4, 0)] = -b[(3, 1)];
        b[(5, 2)] = 1.0 / self.mass_kg;
        ContinuousSystem::new(a, b)
    }

    fn rate(&self, state: &Vector6<f64>, input: &QuadrotorInput) -> Vector6<f64> {
        let sign = self.convention.sign();
        let (sin_roll, cos_roll) = (sign * input.roll).sin_cos();
        let (sin_pitch, cos_pitch) = (sign * input.pitch).sin_cos();
        let (sin_yaw, cos_yaw) = input.yaw.sin_cos();
        let thrust_axis = Enu::new(
            sin_roll * sin_yaw + cos_roll * sin_pitch * cos_yaw,
            -sin_roll * cos_yaw + cos_roll * sin_pitch * sin_yaw,
            cos_roll * cos_pitch,
        );
        let velocity = state.fixed_rows::<3>(3);
        let acceleration = thrust_axis * (input.thrust_n / self.mass_kg)
            - Enu::z() * self.gravity_m_s2
            - velocity * self.drag_per_s;
        Vector6::from_iterator(velocity.iter().chain(&acceleration).copied())
    }

    fn check(&self) -> Result<(), Error> {
        cphy_core::Error::check_positive("the mass", self.mass_kg)?;
        cphy_core::Error::check_positive("gravity", self.gravity_m_s2)?;
        cphy_core::Error::check_not_negative("the drag", self.drag_per_s)?;
        Ok(())
    }

    fn check_motion(&self, state: &Vector6<f64>, input: &QuadrotorInput) -> Result<(), Error> {
        self.check()?;
        check::finite("the state", state, (6, 1))?;
        check::finite_entries("the input", &[input.roll, input.pitch, input.yaw, input.thrust_n], 4)
    }
}
