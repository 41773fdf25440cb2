//! The one way in which recordings become flights.

mod frame;
mod ordering;
mod takeoff;

use cphy_core::{Geodetic, Sample, Timestamp, Trajectory};
pub(crate) use takeoff::CLIMB_M;

use crate::limits::{self, MAX_FLIGHTS};
use crate::recording::{Coordinates, Datum, Notes, Recording, Track, elapsed_s, split_off};
use crate::{Channel, Channels, Error, Flight, FlightLog, Format, Warning};

/// What was recorded on one run of a clock.
struct Run {
    samples: Vec<Sample>,
    places: Vec<(Sample, Geodetic)>,
    notes: Notes,
}

/// Turns each run of each recording's clock into a flight.
pub(crate) fn assemble(
    format: Format,
    recordings: Vec<Recording>,
    warnings: Vec<Warning>,
) -> Result<FlightLog, Error> {
    let mut log = FlightLog { format, flights: Vec::new(), warnings };
    let (mut strays, mut restarts) = (0, 0);
    for mut recording in recordings {
        recording.check_size()?;
        let count = recording.track.samples.len();
        let runs = take_runs(&mut recording, log.flights.len())?;
        strays += count - runs.iter().map(|run| run.samples.len()).sum::<usize>();
        restarts += runs.len() - 1;
        for run in runs {
            add_flight(&mut log, &recording, run)?;
        }
    }
    log.warnings.extend((strays > 0).then_some(Warning::StrayTimes { count: strays }));
    log.warnings.extend((restarts > 0).then_some(Warning::ClockRestarts { count: restarts }));
    Ok(log)
}

/// Takes the samples and notes out of `recording`, without the samples whose time is astray.
fn take_runs(recording: &mut Recording, earlier_flights: usize) -> Result<Vec<Run>, Error> {
    let Track { mut samples, places, setbacks, .. } = std::mem::take(&mut recording.track);
    let mut places: Vec<_> =
        places.into_iter().map(|(at, place)| (at, samples[at], place)).collect();
    let strays = ordering::drop_strays(&mut samples);
    let starts = if setbacks.is_empty() { vec![0] } else { ordering::run_starts(&samples) };
    limits::check("flights", earlier_flights + starts.len(), MAX_FLIGHTS)?;

    let mut runs = Vec::with_capacity(starts.len());
    for &start in starts.iter().rev() {
        let in_file = start + strays.partition_point(|&kept_before| kept_before <= start);
        let setback = setbacks[..setbacks.partition_point(|setback| setback.0 <= in_file)].last();
        let counts = setback.filter(|_| start > 0).map_or(Default::default(), |setback| setback.1);
        let own_places = places.drain(places.partition_point(|place| place.0 < in_file)..);
        runs.push(Run {
            samples: split_off(&mut samples, start),
            places: own_places.map(|(_, sample, place)| (sample, place)).collect(),
            notes: recording.notes.split_off(&counts),
        });
    }
    runs.reverse();
    runs[0].notes.airborne.splice(..0, recording.began_airborne.map(|airborne| (0.0, airborne)));
    Ok(runs)
}

fn add_flight(log: &mut FlightLog, recording: &Recording, run: Run) -> Result<(), Error> {
    let Run { mut samples, places, notes } = run;
    let flight = log.flights.len();
    let mut warn = |condition: bool, warning| log.warnings.extend(condition.then_some(warning));

    let count = ordering::steps_back(&samples);
    warn(count > 0, Warning::OutOfOrder { flight, count });
    if count > 0 {
        samples.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    }
    let start_s = samples.first().ok_or(cphy_core::Error::Empty { what: "samples" })?.time_s;
    let frame = match recording.coordinates {
        Coordinates::Global => frame::localise(&mut samples, recording.datum, log.flights.last()),
        Coordinates::Local if recording.frame.is_some() => recording.frame,
        Coordinates::Local => frame::georeference(&places).unwrap_or_else(|frame::Mismatch| {
            warn(true, Warning::NotGeoreferenced { flight });
            None
        }),
        Coordinates::Height => None,
    };
    let recorded = samples.len();
    samples.iter_mut().for_each(|sample| sample.time_s = elapsed_s(start_s, sample.time_s));
    samples.dedup_by_key(|sample| sample.time_s);
    let count = recorded - samples.len();
    warn(count > 0, Warning::RepeatedTimes { flight, count });
    let trajectory = Trajectory::new(samples)?;

    let (count, longest_s) =
        trajectory.gaps_s().fold((0, 0.0), |(n, most), gap_s| (n + 1, gap_s.max(most)));
    warn(count > 0, Warning::Gaps { flight, count, longest_s });

    let ground_up_m = match recording.datum {
        Datum::Takeoff => Some(0.0),
        _ => takeoff::ground_up_m(&trajectory, &notes.airborne, start_s),
    };
    let origin_altitude_m = match recording.datum {
        Datum::SeaLevel => frame.map(|frame| frame.origin().height.metres()),
        Datum::Takeoff => recording.ground_altitude_m,
        Datum::Unstated => None,
    };
    let flew = takeoff::flew(&trajectory, &notes.airborne, start_s, ground_up_m, recording.vehicle);
    let has_position = recording.coordinates != Coordinates::Height;
    warn(!flew && (trajectory.samples().len() > 1 || !has_position), Warning::NoFlight { flight });
    warn(!has_position, Warning::NoPosition { flight });

    let known = Channel::ALL.iter().copied().zip(notes.channels).filter(|(channel, signal)| {
        signal.values().iter().any(|&value| value != 0.0 || !channel.zero_is_unknown())
    });
    let signals = known.map(|(channel, signal)| (channel, signal.counted_from(start_s)));
    log.flights.push(Flight {
        name: recording.name.clone(),
        start: notes.calendar.first().and_then(|&tie| instant_at(tie, start_s)),
        frame,
        origin_altitude_m,
        ground_up_m,
        declared_vehicle: recording.vehicle,
        flew,
        has_position,
        telemetry: Channels(signals.collect()),
        trajectory,
    });
    Ok(())
}

/// The instant of `time_s`, to the microsecond, which is as much as an `f64` Unix time holds.
fn instant_at((tie_s, instant): (f64, Timestamp), time_s: f64) -> Option<Timestamp> {
    let nanos = instant.plus_seconds(time_s - tie_s).ok()?.unix_nanos().checked_add(500)?;
    Some(Timestamp::from_unix_nanos(nanos.checked_sub(nanos.rem_euclid(1000))?))
}
