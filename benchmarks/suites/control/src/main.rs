//! Times the Riccati solvers and DMDc, from matrices in memory to a checked result.

use std::hint::black_box;

use cphy_bench_harness::{Result, Timed, serve, time};
use cphy_control::nalgebra::DMatrix;
use cphy_control::{
    Continuous, Cost, Discrete, Dmdc, DmdcSettings, LinearSystem, Run, TimeDomain, rows,
};
use multicalc::linear_algebra::{Matrix, solve_discrete_riccati};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Rows(#[serde(with = "rows")] DMatrix<f64>);

#[derive(Deserialize)]
struct Riccati {
    a: Rows,
    b: Rows,
    q: Rows,
    r: Rows,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Care(Riccati),
    Dare(Riccati),
    MulticalcDare(Riccati),
    Dmdc { states: Rows, inputs: Rows },
}

fn main() -> Result<()> {
    serve(|request| match request {
        Request::Care(problem) => riccati::<Continuous>(&problem),
        Request::Dare(problem) => riccati::<Discrete>(&problem),
        Request::MulticalcDare(problem) if problem.a.0.nrows() == 6 => {
            multicalc_dare::<6, 3>(&problem)
        }
        Request::MulticalcDare(problem) => multicalc_dare::<50, 12>(&problem),
        Request::Dmdc { states, inputs } => {
            let runs = [Run::new(states.0, inputs.0)?];
            time(|| Dmdc::fit(black_box(&runs), &DmdcSettings::default()))
                .reply(|model| Ok(model?.system))
        }
    })
}

fn riccati<Time: TimeDomain>(Riccati { a, b, q, r }: &Riccati) -> Result<Timed> {
    let solve = || {
        LinearSystem::<Time>::new(a.0.clone(), b.0.clone())?
            .riccati(&Cost::new(q.0.clone(), r.0.clone())?)
    };
    time(solve).reply(|solution| Ok(Rows(solution?.x)))
}

fn multicalc_dare<const N: usize, const M: usize>(
    Riccati { a, b, q, r }: &Riccati,
) -> Result<Timed> {
    fn fixed<const R: usize, const C: usize>(rows: &Rows) -> Matrix<R, C, f64> {
        Matrix::from_fn(|row, column| rows.0[(row, column)])
    }
    let (a, b, q, r) = (fixed::<N, N>(a), fixed::<N, M>(b), fixed(q), fixed(r));
    time(|| solve_discrete_riccati(black_box(a), b, q, r)).reply(|x| {
        let x = x.map_err(|error| anyhow::anyhow!("{error:?}"))?;
        Ok(Rows(DMatrix::from_fn(N, N, |row, column| x[(row, column)])))
    })
}
