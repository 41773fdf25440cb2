//! Fits a linear model to a noisy simulated flight, and designs a regulator on it.

use anyhow::Result;
use cphy_control::nalgebra::{DMatrix, DVector, Vector6};
use cphy_control::{Cost, Dmdc, DmdcSettings, Estimator, Quadrotor, QuadrotorInput, Run};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const STEP_S: f64 = 0.02;
const STEPS: usize = 6000;

fn main() -> Result<()> {
    let drone = Quadrotor::default();
    let hover = drone.hover_model()?.discretise(STEP_S)?;
    let cost = Cost::diagonal(&[1.0; 6], &[5.0; 3])?;
    let fly = |state: &Vector6<f64>, input: &DVector<f64>| {
        let thrust_n = drone.hover_thrust_n() + input[2];
        drone.step(
            state,
            &QuadrotorInput { roll: input[0], pitch: input[1], yaw: 0.0, thrust_n },
            STEP_S,
        )
    };

    // Feedback alone would hide A from B, so the test flight adds random pushes to it.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut noise = |rows, size: f64| {
        DVector::from_fn(rows, |_, _| size * random.sample::<f64, _>(StandardNormal))
    };
    let pilot = hover.lqr(&cost)?;
    let (mut states, mut inputs) = (DMatrix::zeros(6, STEPS), DMatrix::zeros(3, STEPS));
    let mut state = Vector6::zeros();
    for step in 0..STEPS {
        let pushes = noise(3, 1.0).component_mul(&DVector::from(vec![0.1, 0.1, 0.5]));
        let input = pushes - &pilot.gain * state;
        states.set_column(step, &(state + noise(6, 0.003)));
        inputs.set_column(step, &input);
        state = fly(&state, &input)?;
    }

    // Measurement noise biases plain DMDc. Instruments remove the bias.
    let runs = [Run::new(states, inputs)?];
    let fit = |estimator| Dmdc::fit(&runs, &DmdcSettings { estimator, ..DmdcSettings::default() });
    let (plain, unbiased) = (fit(Estimator::LeastSquares)?, fit(Estimator::Instruments)?);
    for (name, model) in [("least squares", &plain), ("instruments", &unbiased)] {
        let error = (model.system.a() - hover.a()).norm();
        println!("{name:13}  ‖Â − A‖ = {error:.4}, rich data: {}", model.richness.is_rich());
    }

    // A regulator designed on the fitted model flies the nonlinear drone to a set point.
    let regulator = unbiased.system.lqr(&cost)?;
    println!("slowest pole {:.4}, residual {:.1e}", regulator.poles()?[0], regulator.residual);
    let target = DVector::from(vec![0.5, -0.5, 1.0, 0.0, 0.0, 0.0]);
    let mut state = Vector6::zeros();
    for _ in 0..500 {
        state =
            fly(&state, &regulator.input(&target, &DVector::from_column_slice(state.as_slice()))?)?;
    }
    println!("after 10 s the drone is {:.4} m from its target", (state - target).rows(0, 3).norm());
    Ok(())
}
