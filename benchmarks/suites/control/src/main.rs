//! Times cphy-control, from matrices in memory to a checked result.

mod multicalc;

use std::collections::BTreeMap;
use std::hint::black_box;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_control::nalgebra::{DMatrix, DVector};
use cphy_control::{
    Continuous, ContinuousSystem, Cost, Discrete, DiscreteSystem, DmdLqr, DmdLqrSettings, Dmdc,
    DmdcSettings, IdentifySettings, LinearSystem, Manoeuvre, OnlineDmdc, Quadrotor, Run, Telemetry,
    TimeDomain, continuous_lyapunov, discrete_lyapunov, identify, rows,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Rows(#[serde(with = "rows")] DMatrix<f64>);

/// A system and its weights. Each request reads the matrices that it needs.
#[derive(Deserialize)]
struct Problem {
    a: Rows,
    b: Rows,
    q: Rows,
    r: Rows,
    step_s: f64,
}

#[derive(Deserialize)]
struct Recording {
    states: Rows,
    inputs: Rows,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Care(Problem),
    Dare(Problem),
    Lqr(Problem),
    Lyapunov(Problem),
    Stein(Problem),
    Discretise(Problem),
    ProcessNoise(Problem),
    Poles(Problem),
    Controllability(Problem),
    Multicalc { work: multicalc::Work, problem: Problem },
    Track { a: Rows, b: Rows, gain: Rows, references: Rows },
    Fly { gain: Rows },
    Dmdc(Recording),
    OnlineDmdc(Recording),
    DmdLqr(Recording),
    Identify { columns: BTreeMap<String, Vec<f64>> },
}

fn main() -> Result<()> {
    serve(|request| match request {
        Request::Care(problem) => riccati::<Continuous>(&problem),
        Request::Dare(problem) => riccati::<Discrete>(&problem),
        Request::Lqr(problem) => {
            let design = || {
                let regulator = problem.system::<Continuous>()?.lqr(&problem.cost()?)?;
                anyhow::Ok((regulator.poles()?, regulator.gain))
            };
            time(design).reply(|design| Ok(Rows(design?.1)))
        }
        Request::Lyapunov(Problem { a, q, .. }) => {
            time(|| continuous_lyapunov(black_box(&a.0), &q.0)).reply(|x| Ok(Rows(x?)))
        }
        Request::Stein(Problem { a, q, .. }) => {
            time(|| discrete_lyapunov(black_box(&a.0), &q.0)).reply(|x| Ok(Rows(x?)))
        }
        Request::Discretise(problem) => {
            let system: ContinuousSystem = problem.system()?;
            time(|| black_box(&system).discretise(problem.step_s)).reply(|sampled| Ok(sampled?))
        }
        Request::ProcessNoise(problem) => {
            let system: ContinuousSystem = problem.system()?;
            time(|| black_box(&system).process_noise(&problem.q.0, problem.step_s))
                .reply(|noise| Ok(Rows(noise?)))
        }
        Request::Poles(problem) => {
            let system: ContinuousSystem = problem.system()?;
            time(|| black_box(&system).poles()).reply(|poles| Ok(poles?))
        }
        Request::Controllability(problem) => {
            let system: ContinuousSystem = problem.system()?;
            time(|| black_box(&system).uncontrollable_modes()).reply(|modes| Ok(modes?.len()))
        }
        Request::Multicalc { work, problem } => multicalc::answer(work, &problem),
        Request::Track { a, b, gain, references } => {
            let (system, start) = (DiscreteSystem::new(a.0, b.0)?, DVector::zeros(gain.0.ncols()));
            time(|| system.track(&gain.0, &start, black_box(&references.0)))
                .reply(|rollout| Ok(last_column(&rollout?.states)))
        }
        Request::Fly { gain } => {
            time(|| Manoeuvre::Infinity.fly(&Quadrotor::default(), black_box(&gain.0)))
                .reply(|flight| Ok(last_column(&flight?.states)))
        }
        Request::Dmdc(recording) => {
            let runs = [recording.run()?];
            time(|| Dmdc::fit(black_box(&runs), &DmdcSettings::default()))
                .reply(|model| Ok(model?.system))
        }
        Request::OnlineDmdc(Recording { states: Rows(states), inputs: Rows(inputs) }) => {
            let stream = || {
                let mut online =
                    OnlineDmdc::new(states.nrows(), inputs.nrows(), &DmdcSettings::default())?;
                for (state, input) in states.column_iter().zip(inputs.column_iter()) {
                    online.push(state.as_slice(), input.as_slice())?;
                }
                online.model()
            };
            time(stream).reply(|model| Ok(model?.system))
        }
        Request::DmdLqr(recording) => {
            let runs = [recording.run()?];
            let follow = || {
                DmdLqr::fit(black_box(&runs), 0.02, &DmdLqrSettings::paper())?
                    .follow(&[0.0; 6], runs[0].states())
            };
            time(follow).reply(|rollout| Ok(last_column(&rollout?.states)))
        }
        Request::Identify { columns } => {
            let telemetry = Telemetry::from_columns(|name| columns.get(name).map(Vec::as_slice))?;
            time(|| identify(black_box(&telemetry), &IdentifySettings::default()))
                .reply(|model| Ok(model?.system))
        }
    })
}

impl Problem {
    fn system<Time: TimeDomain>(&self) -> Result<LinearSystem<Time>> {
        Ok(LinearSystem::new(self.a.0.clone(), self.b.0.clone())?)
    }

    fn cost(&self) -> Result<Cost> {
        Ok(Cost::new(self.q.0.clone(), self.r.0.clone())?)
    }
}

impl Recording {
    fn run(self) -> Result<Run> {
        Ok(Run::new(self.states.0, self.inputs.0)?)
    }
}

fn riccati<Time: TimeDomain>(problem: &Problem) -> Result<Timed> {
    time(|| anyhow::Ok(problem.system::<Time>()?.riccati(&problem.cost()?)?))
        .reply(|solution| Ok(Rows(solution?.x)))
}

/// It depends on every step before it.
fn last_column(states: &DMatrix<f64>) -> Vec<f64> {
    states.column(states.ncols() - 1).iter().copied().collect()
}
