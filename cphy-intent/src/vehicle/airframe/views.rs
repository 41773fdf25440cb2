//! The examples that the airframe model learns from.
//!
//! Every fault of a log is dealt to both airframes alike. In real data each belongs to a source,
//! and a source has mostly one airframe, so the model would otherwise learn the fault.

use std::collections::BTreeMap;

use cphy_core::{Enu, Sample, Trajectory};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::{AIRFRAMES, AirframeFlight, AirframeSettings, motion};
use crate::random::Random;
use crate::{Airframe, Error, Mission, SensorPreset};

const VIEWS_PER_DRAW: usize = 4;
const SENSORS: [SensorPreset; 8] = {
    use SensorPreset::*;
    [AsRecorded, AsRecorded, AsRecorded, Gps, Gps, Gps, PaperRadar, CoarseRadar]
};

/// The figures of each view, with the index of its airframe.
pub(super) fn examples(
    flights: &[AirframeFlight],
    settings: &AirframeSettings,
) -> Result<Vec<(Vec<f64>, usize)>, Error> {
    let mut sources: [BTreeMap<&str, Vec<&Trajectory>>; 2] = Default::default();
    for flight in flights {
        if unless_short(&flight.trajectory)?.is_some() {
            let class = usize::from(flight.airframe == AIRFRAMES[1]);
            sources[class].entry(&flight.source).or_default().push(&flight.trajectory);
        }
    }
    let sources = sources.map(|sources| Vec::from_iter(sources.into_values()));

    let draws = (0..2 * settings.draws).into_par_iter().map(|index| {
        let (class, random) = (index % 2, &mut Random::new(settings.training.seed, index as u64));
        let source = sources[class].choose_weighted(&mut random.0, |all| (all.len() as f64).sqrt());
        let flight = match source {
            Ok(flights) if !random.chance(settings.simulated_share) => random.pick(flights).clone(),
            _ => simulated(AIRFRAMES[class], random)?,
        };
        let mut examples = Vec::new();
        for _ in 0..VIEWS_PER_DRAW {
            examples.extend(unless_short(&view(&flight, random)?)?.map(|row| (row, class)));
        }
        Ok(examples)
    });
    Ok(draws.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().collect())
}

fn unless_short(track: &Trajectory) -> Result<Option<Vec<f64>>, Error> {
    match motion::read(track) {
        Err(Error::TooShort { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn simulated(airframe: Airframe, random: &mut Random) -> Result<Trajectory, Error> {
    let flight = loop {
        let missions = if random.chance(0.6) { &Mission::KNOWN[..] } else { &Mission::UNRELATED };
        let flight = random.pick(missions).fly(random.seed());
        if flight.airframe == airframe {
            break flight.trajectory;
        }
    };
    if airframe == Airframe::Multirotor {
        return Ok(flight);
    }
    // The missions' wings cruise at 12 m/s or more and hold their height like a multirotor. A light
    // one flies slower, and a real one rises and sinks with the air.
    let size = if random.chance(0.4) { random.scale(0.6, 1.0) } else { 1.0 };
    let swell_m = if random.chance(0.8) { random.scale(0.4, 3.0) } else { 0.0 };
    let (mut air, mut swell) = (random.normal(), 0.0);
    Ok(flight.map_positions(|position| {
        air = random.drift(air, 0.05);
        swell += 0.1 * (air - swell);
        position * size + Enu::z() * swell_m * swell
    })?)
}

/// Part of `flight`, a little resized, as some sensor might log it.
fn view(flight: &Trajectory, random: &mut Random) -> Result<Trajectory, Error> {
    let mut samples = part(flight, random);
    let size = random.scale(0.85, 1.2);
    let stretch = Enu::new(size, size, random.scale(0.7, 1.4));
    let first = samples[0];
    for sample in &mut samples {
        let offset = (sample.position - first.position).component_mul(&stretch);
        *sample = Sample::new(sample.time_s - first.time_s, offset + Enu::z() * 50.0);
    }
    if random.chance(0.25) {
        samples = between_rests(samples, random);
    }
    let flown = Trajectory::new(samples)?.with_max_gap(flight.max_gap_s())?;
    let mut seen = random.pick(&SENSORS).observe(&flown, random.seed())?;
    if random.chance(0.15) {
        let stale_share = random.between(0.05, 0.45);
        let mut fix = seen.first().position;
        seen = seen.map_positions(|position| {
            fix = if random.chance(stale_share) { fix } else { position };
            fix
        })?;
    }
    // Some logs have no height, and some have it in whole feet or metres.
    Ok(match random.count(0, 19) {
        0 | 1 => seen.map_positions(|position| position.xy().push(0.0))?,
        2 => {
            let step_m = random.pick(&[0.3048, 1.0]);
            seen.map_positions(|at| at.xy().push((at.z / step_m).round() * step_m))?
        }
        _ => seen,
    })
}

/// From 15 s to 15 min of `flight`. A part around a place picked by distance is not all waiting.
fn part(flight: &Trajectory, random: &mut Random) -> Vec<Sample> {
    let samples = flight.samples();
    let mut ahead_m = flight.path_length_m() * random.between(0.0, 1.0);
    let reached = samples.windows(2).find(|leg| {
        ahead_m -= (leg[1].position - leg[0].position).norm();
        ahead_m <= 0.0
    });
    let middle_s = reached.map_or(flight.first(), |leg| leg[0]).time_s;
    let length_s = random.scale(15.0, 900.0);
    let start_s = (middle_s - length_s / 2.0).min(flight.last().time_s - length_s);
    let from = samples.partition_point(|sample| sample.time_s < start_s);
    let end_s = samples[from].time_s + length_s;
    samples[from..samples.partition_point(|sample| sample.time_s <= end_s)].to_vec()
}

/// `samples`, which begin at time zero, as an on-board log has them: the aircraft stands, is
/// carried or rises straight up, then gathers speed, and at the end does the reverse.
fn between_rests(mut samples: Vec<Sample>, random: &mut Random) -> Vec<Sample> {
    let (start, end_s) = (samples[0].position, samples[samples.len() - 1].time_s);
    let (launch_s, landing_s) = (random.scale(0.7, 4.0), random.scale(0.7, 4.0));
    // How much later an even acceleration from rest gets to a place than full speed does.
    let delay =
        |time_s: f64, ramp_s: f64| 2.0 * (time_s.min(ramp_s) * ramp_s).sqrt() - time_s.min(ramp_s);
    for Sample { time_s, .. } in &mut samples {
        *time_s += delay(*time_s, launch_s) + landing_s - delay(end_s - *time_s, landing_s);
    }
    let first_leg = match random.count(0, 2) {
        0 => Enu::zeros(),
        1 => Enu::x() * random.between(-1.5, 1.5),
        _ => Enu::z() * -random.between(0.7, 3.0),
    };
    let leg_s = random.scale(5.0, 40.0);
    let away = |seconds: usize| first_leg * leg_s.min(seconds as f64);
    let before = (1..random.scale(10.0, 200.0) as usize).rev();
    let before = before.map(|seconds| Sample::new(-(seconds as f64), start + away(seconds)));
    let last = samples[samples.len() - 1];
    let after = (1..30)
        .map(|seconds| Sample::new(last.time_s + seconds as f64, last.position + away(seconds)));
    before.chain(samples).chain(after).collect()
}
