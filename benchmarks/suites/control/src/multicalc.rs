//! The `multicalc` crate as a peer. It keeps its matrices on the stack, at sizes fixed when it is
//! compiled.

use std::hint::black_box;

use anyhow::anyhow;
use cphy_bench_harness::{Result, Timed, time};
use cphy_control::nalgebra::DMatrix;
use multicalc::linear_algebra::{Matrix, solve_discrete_lyapunov, solve_discrete_riccati};
use multicalc::{van_loan, zoh};
use serde::Deserialize;

use crate::{Problem, Rows};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Dare,
    Stein,
    Discretise,
    ProcessNoise,
}

pub fn answer(work: Work, problem: &Problem) -> Result<Timed> {
    let Problem { a, b, q, step_s, .. } = problem;
    match (work, b.0.shape()) {
        (Work::Dare, (6, 3)) => riccati::<6, 3>(problem),
        (Work::Dare, (13, 5)) => riccati::<13, 5>(problem),
        (Work::Dare, (50, 12)) => riccati::<50, 12>(problem),
        (Work::Stein, (6, _)) => {
            // Its equation has the transpose on the other side.
            let (a, q) = (fixed::<6, 6>(a).transpose(), fixed(q));
            time(|| solve_discrete_lyapunov(black_box(a), q)).reply(|x| Ok(rows(checked(x)?)))
        }
        (Work::Discretise, (6, 3)) => {
            let (a, b) = (fixed(a), fixed(b));
            time(|| zoh::<6, 3, 9, f64>(black_box(a), b, *step_s)).reply(|sampled| {
                let (a, b) = checked(sampled)?;
                Ok(std::collections::BTreeMap::from([("a", rows(a)), ("b", rows(b))]))
            })
        }
        (Work::ProcessNoise, (6, _)) => {
            let (a, q) = (fixed(a), fixed(q));
            time(|| van_loan::<6, 12, f64>(black_box(a), q, *step_s))
                .reply(|both| Ok(rows(checked(both)?.1)))
        }
        (_, shape) => Err(anyhow!("multicalc is not compiled for {shape:?}")),
    }
}

fn riccati<const N: usize, const M: usize>(Problem { a, b, q, r, .. }: &Problem) -> Result<Timed> {
    let (a, b, q, r) = (fixed::<N, N>(a), fixed::<N, M>(b), fixed(q), fixed(r));
    time(|| solve_discrete_riccati(black_box(a), b, q, r)).reply(|x| Ok(rows(checked(x)?)))
}

fn fixed<const R: usize, const C: usize>(rows: &Rows) -> Matrix<R, C, f64> {
    Matrix::from_fn(|row, column| rows.0[(row, column)])
}

fn rows<const R: usize, const C: usize>(matrix: Matrix<R, C, f64>) -> Rows {
    Rows(DMatrix::from_fn(R, C, |row, column| matrix[(row, column)]))
}

fn checked<T>(result: Result<T, impl std::fmt::Debug>) -> Result<T> {
    result.map_err(|error| anyhow!("{error:?}"))
}
