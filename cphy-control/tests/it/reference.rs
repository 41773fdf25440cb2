//! Every case of the outside reference files.

use cphy_control::*;
use serde_json::Value;

use crate::support::{Matrix, data_path, error};

/// Runs `check` on each case of `file`, prints what it measured, and reports all failures at once.
fn for_each_case(file: &str, check: impl Fn(&Value) -> Result<String, String>) {
    let text = std::fs::read_to_string(data_path("reference").join(file)).unwrap();
    let document: Value = serde_json::from_str(&text).unwrap();
    let cases = document["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    let mut failures = Vec::new();
    for case in cases {
        match check(case) {
            Ok(outcome) => println!("{file} {}: {outcome}", case["id"]),
            Err(cause) => failures.push(format!("{}: {cause}", case["id"])),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn matrix(case: &Value, name: &str) -> Matrix {
    let mut matrix = rows::deserialize(&case[name]).unwrap();
    let poison = &case["poison"];
    if poison["matrix"] == name {
        let at = |key: &str| poison[key].as_u64().unwrap() as usize;
        matrix[(at("row"), at("col"))] = poison["value"].as_str().unwrap().parse().unwrap();
    }
    matrix
}

fn within(found: &Matrix, case: &Value, name: &str, tolerance: &str) -> Result<String, String> {
    let (error, tolerance) = (error(found, &matrix(case, name)), case[tolerance].as_f64().unwrap());
    let outcome = format!("{name} off by {error:.1e} of {tolerance:.0e} allowed. ");
    if error <= tolerance { Ok(outcome) } else { Err(outcome) }
}

fn refusal_kind(error: &Error) -> &'static str {
    match error {
        Error::NoStabilisingSolution { .. } => "no_stabilising_solution",
        Error::SingularR => "singular_r",
        Error::NotSymmetric { .. } => "not_symmetric",
        Error::NonFinite { .. } => "non_finite",
        Error::NotPositiveSemidefinite { .. } => "not_positive_semidefinite",
        Error::SingularLyapunov => "singular",
        _ => "other",
    }
}

fn judge(case: &Value, result: Result<Matrix, Error>) -> Result<String, String> {
    let expected_refusal = match case["expect"].as_str().unwrap() {
        "solution_or_refuse" => Some("no_stabilising_solution"),
        _ => case["refusal"].as_str(),
    };
    match result {
        Ok(_) if case["expect"] == "refuse" => Err("not refused".into()),
        Ok(x) => within(&x, case, "X", "tolerance"),
        Err(error) if Some(refusal_kind(&error)) == expected_refusal => Ok(error.to_string()),
        Err(error) => Err(error.to_string()),
    }
}

fn check_riccati<Time: TimeDomain>(case: &Value) -> Result<String, String> {
    let problem = || -> Result<_, Error> {
        let mut cost = Cost::new(matrix(case, "Q"), matrix(case, "R"))?;
        if !case["S"].is_null() {
            cost = cost.with_cross_term(matrix(case, "S"))?;
        }
        Ok((LinearSystem::<Time>::new(matrix(case, "A"), matrix(case, "B"))?, cost))
    };
    if let Some(kind) = case["lqr_refusal"].as_str() {
        let refusal = problem().and_then(|(system, cost)| system.lqr(&cost)).err();
        if refusal.as_ref().map(refusal_kind) != Some(kind) {
            return Err(format!("the regulator gave {refusal:?}"));
        }
    }
    judge(case, problem().and_then(|(system, cost)| Ok(system.riccati(&cost)?.x)))
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_riccati() {
    for file in ["carex.json", "darex.json", "riccati_edge.json"] {
        for_each_case(file, |case| match case["equation"].as_str().unwrap() {
            "care" => check_riccati::<Continuous>(case),
            _ => check_riccati::<Discrete>(case),
        });
    }
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_lyapunov() {
    for_each_case("lyapunov.json", |case| {
        let solve =
            if case["equation"] == "continuous" { continuous_lyapunov } else { discrete_lyapunov };
        judge(case, solve(&matrix(case, "A"), &matrix(case, "Q")))
    });
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_zero_order_hold() {
    for_each_case("c2d.json", |case| {
        let system = ContinuousSystem::new(matrix(case, "A"), matrix(case, "B")).unwrap();
        let step_s = case["dt"].as_f64().unwrap();
        let sampled = system.discretise(step_s).unwrap();
        let mut outcome = within(sampled.a(), case, "Ad", "tolerance")?;
        outcome += &within(sampled.b(), case, "Bd", "tolerance")?;
        if !case["Qc"].is_null() {
            let noise = system.process_noise(&matrix(case, "Qc"), step_s).unwrap();
            outcome += &within(&noise, case, "Qd", "tolerance_Qd")?;
        }
        Ok(outcome)
    });
}

#[test]
#[ignore = "needs CPHY_DATA"]
fn reference_dmdc() {
    for_each_case("dmdc.json", |case| {
        let rank = |name: &str| case[name].as_u64().map(|rank| rank as usize);
        // A deficient rank has to be found, not given.
        let deficient = case["rank_deficient"] == true;
        let settings = DmdcSettings {
            input_rank: rank("rank_input")
                .filter(|_| !deficient)
                .map_or_else(Rank::default, Rank::AtMost),
            output_rank: rank("rank_output"),
            ..DmdcSettings::default()
        };
        let runs = [Run::new(matrix(case, "X"), matrix(case, "U")).unwrap()];
        let model = match case["known_B"] {
            Value::Null => Dmdc::fit(&runs, &settings),
            _ => Dmdc::fit_with_known_b(&runs, &matrix(case, "known_B"), &settings),
        }
        .unwrap();
        if deficient && Some(model.richness.rank) != rank("rank_input") {
            return Err(format!("found rank {}", model.richness.rank));
        }
        let (expected, mut found) = (matrix(case, "eigenvalues"), model.eigenvalues().unwrap());
        assert_eq!(found.len(), expected.nrows());
        for value in expected.row_iter().map(|row| Pole::new(row[0], row[1])) {
            let tolerance = 100.0 * case["tolerance"].as_f64().unwrap() * value.norm().max(1.0);
            let at = found.iter().position(|found| (found - value).norm() <= tolerance);
            found.swap_remove(at.ok_or(format!("no eigenvalue at {value}"))?);
        }
        Ok(within(model.system.a(), case, "A", "tolerance")?
            + &within(model.system.b(), case, "B", "tolerance")?)
    });
}
