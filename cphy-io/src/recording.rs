//! What every reader gathers, and the one way in which it becomes flights.

use std::ops::Range;

use cphy_core::{
    BoundingBox, EllipsoidHeight, Enu, Geodetic, Latitude, LocalFrame, Longitude, Sample,
    Timestamp, Trajectory, wrap_angle,
};

use crate::limits::{self, MAX_FLIGHTS, MAX_SAMPLES};
use crate::{
    Channel, Error, Flight, FlightLog, Format, Series, Telemetry, Vehicle, Warning, ordering,
};

/// The least change of height that counts as flying.
pub(crate) const CLIMB_M: f64 = 1.0;

/// A value with its time on the log's clock, and its place in the file: a line or byte offset,
/// which says to which run of a restarting clock it belongs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stamped<T> {
    pub at: u64,
    pub time_s: f64,
    pub value: T,
}

impl Stamped<()> {
    pub fn new(at: u64, time_s: f64) -> Self {
        Self { at, time_s, value: () }
    }

    pub fn with<T>(self, value: T) -> Stamped<T> {
        Stamped { at: self.at, time_s: self.time_s, value }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Position {
    /// Coordinates to keep, with the place where they lie if that is known.
    Local(Enu, Option<Geodetic>),
    Global(Geodetic),
    /// Metres up, from a vehicle that does not know where it is.
    Height(f64),
}

/// The place at these coordinates, unless they are impossible or the 0, 0 of a receiver that has
/// no fix.
pub(crate) fn place(latitude_deg: f64, longitude_deg: f64, height_m: f64) -> Option<Geodetic> {
    let real = (latitude_deg != 0.0 || longitude_deg != 0.0) && height_m.abs() < 1e6;
    real.then_some(Geodetic {
        latitude: Latitude::from_degrees(latitude_deg).ok()?,
        longitude: Longitude::from_degrees(longitude_deg).ok()?,
        height: EllipsoidHeight::from_metres(height_m).ok()?,
    })
}

/// What the heights of a recording's places count from.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Datum {
    #[default]
    Unstated,
    SeaLevel,
    Takeoff,
}

/// One vehicle's records, in file order.
#[derive(Default)]
pub(crate) struct Recording {
    pub name: Option<String>,
    pub vehicle: Option<Vehicle>,
    pub datum: Datum,
    /// Not empty.
    pub positions: Vec<Stamped<Position>>,
    /// Ties the log's clock to the calendar.
    pub calendar: Vec<Stamped<Timestamp>>,
    /// Whether the vehicle thinks that it is in the air. Each holds until the next.
    pub airborne: Vec<Stamped<bool>>,
    /// The frame of local positions, for a log that gives it outright.
    pub frame: Option<LocalFrame>,
    /// The ground's altitude above sea level, where heights count from the take-off.
    pub ground_altitude_m: Option<f64>,
    channels: [Vec<Stamped<f64>>; Channel::ALL.len()],
}

impl Recording {
    /// Adds a value of `channel`, unless it stands for "unknown".
    #[inline]
    pub fn record(&mut self, channel: Channel, stamp: Stamped<()>, value: f64) {
        if channel.admits(value) {
            let value = if channel == Channel::Yaw { wrap_angle(value) } else { value };
            self.channels[channel as usize].push(stamp.with(value));
        }
    }

    /// Whether the throttle ever left zero, if it was logged.
    pub fn throttle_was_open(&self) -> Option<bool> {
        let throttle = &self.channels[Channel::Throttle as usize];
        (!throttle.is_empty()).then(|| throttle.iter().any(|sample| sample.value > 0.0))
    }

    pub fn check_size(&self) -> Result<(), Error> {
        let others = [self.positions.len(), self.calendar.len(), self.airborne.len()];
        let longest = self.channels.iter().map(Vec::len).chain(others).max().unwrap_or(0);
        limits::check("samples", longest, MAX_SAMPLES)
    }

    fn telemetry(&self, span: &Range<u64>, start_s: f64) -> Telemetry {
        let series = Channel::ALL.iter().filter_map(|&channel| {
            let values = within(&self.channels[channel as usize], span);
            let known = values.iter().any(|v| v.value != 0.0 || !channel.zero_is_unknown());
            let pairs = values.iter().map(|v| (elapsed_s(start_s, v.time_s), v.value));
            known.then(|| (channel, Series::new(pairs.collect())))
        });
        Telemetry(series.collect())
    }
}

fn within<'a, T>(values: &'a [Stamped<T>], span: &Range<u64>) -> &'a [Stamped<T>] {
    let index = |at| values.partition_point(|value| value.at < at);
    &values[index(span.start)..index(span.end)]
}

/// A difference of times to the nanosecond, without the rounding noise of the subtraction.
#[inline]
fn elapsed_s(start_s: f64, time_s: f64) -> f64 {
    let nanos = (time_s - start_s) * 1e9;
    (nanos + 0.5f64.copysign(nanos)) as i64 as f64 / 1e9
}

/// The instant of `time_s`, to the microsecond, which is as much as an `f64` Unix time holds.
fn instant_at(tie: &Stamped<Timestamp>, time_s: f64) -> Option<Timestamp> {
    let nanos = tie.value.plus_seconds(time_s - tie.time_s).ok()?.unix_nanos().checked_add(500)?;
    Some(Timestamp::from_unix_nanos(nanos.checked_sub(nanos.rem_euclid(1000))?))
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
        let mut positions = std::mem::take(&mut recording.positions);
        strays += ordering::drop_strays(&mut positions);
        let starts = ordering::run_starts(&positions);
        restarts += starts.len() - 1;
        limits::check("flights", log.flights.len() + starts.len(), MAX_FLIGHTS)?;
        let mut from = 0;
        for (run, &start) in starts.iter().enumerate() {
            let end = starts.get(run + 1).copied().unwrap_or(positions.len());
            let to = positions.get(end).map_or(u64::MAX, |next| next.at);
            add_flight(&mut log, &recording, &mut positions[start..end], from..to)?;
            from = to;
        }
    }
    log.warnings.extend((strays > 0).then_some(Warning::StrayTimes { count: strays }));
    log.warnings.extend((restarts > 0).then_some(Warning::ClockRestarts { count: restarts }));
    Ok(log)
}

fn add_flight(
    log: &mut FlightLog,
    recording: &Recording,
    positions: &mut [Stamped<Position>],
    span: Range<u64>,
) -> Result<(), Error> {
    let flight = log.flights.len();
    let mut warn = |condition: bool, warning| log.warnings.extend(condition.then_some(warning));

    let count = ordering::steps_back(positions);
    warn(count > 0, Warning::OutOfOrder { flight, count });
    if count > 0 {
        positions.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    }
    let first = *positions.first().ok_or(cphy_core::Error::Empty { what: "samples" })?;
    let frame = match first.value {
        Position::Global(place) => Some(frame_for(place, recording.datum, log.flights.last())),
        Position::Local(..) if recording.frame.is_some() => recording.frame,
        Position::Local(..) => georeference(positions).unwrap_or_else(|Mismatch| {
            warn(true, Warning::NotGeoreferenced { flight });
            None
        }),
        Position::Height(_) => None,
    };
    let sample = |position: &Stamped<Position>| {
        let local = match position.value {
            Position::Local(local, _) => local,
            Position::Global(place) => frame?.to_local(place),
            Position::Height(up_m) => Enu::new(0.0, 0.0, up_m),
        };
        Some(Sample::new(elapsed_s(first.time_s, position.time_s), local))
    };
    let mut samples = Vec::with_capacity(positions.len());
    samples.extend(positions.iter().filter_map(sample));
    samples.dedup_by_key(|sample| sample.time_s);
    let count = positions.len() - samples.len();
    warn(count > 0, Warning::RepeatedTimes { flight, count });
    let trajectory = Trajectory::new(samples)?;

    let (count, longest_s) =
        trajectory.gaps_s().fold((0, 0.0), |(n, most), gap_s| (n + 1, gap_s.max(most)));
    warn(count > 0, Warning::Gaps { flight, count, longest_s });

    let airborne = within(&recording.airborne, &span);
    let origin_height_m = frame.map(|frame| frame.origin().height.metres());
    let ground_up_m = match recording.datum {
        Datum::Takeoff => Some(0.0),
        _ => ground_up_m(&trajectory, airborne, first.time_s),
    };
    let origin_altitude_m = match recording.datum {
        Datum::SeaLevel => origin_height_m,
        Datum::Takeoff => recording.ground_altitude_m,
        Datum::Unstated => None,
    };
    let flew = flew(&trajectory, airborne, first.time_s, ground_up_m, recording.vehicle);
    let has_position = !matches!(first.value, Position::Height(_));
    warn(!flew && (trajectory.samples().len() > 1 || !has_position), Warning::NoFlight { flight });
    warn(!has_position, Warning::NoPosition { flight });

    let tie = within(&recording.calendar, &span).first();
    log.flights.push(Flight {
        name: recording.name.clone(),
        start: tie.and_then(|tie| instant_at(tie, first.time_s)),
        frame,
        origin_altitude_m,
        ground_up_m,
        declared_vehicle: recording.vehicle,
        flew,
        has_position,
        telemetry: recording.telemetry(&span, first.time_s),
        trajectory,
    });
    Ok(())
}

/// The frame for a flight that starts at `first`. Flights near each other share one, so that
/// their coordinates can be compared.
fn frame_for(first: Geodetic, datum: Datum, previous: Option<&Flight>) -> LocalFrame {
    const NEAR_M: f64 = 10_000.0;
    let shared = previous.and_then(|flight| flight.frame);
    shared.filter(|frame| frame.to_local(first).xy().norm() < NEAR_M).unwrap_or_else(|| {
        let height = if datum == Datum::SeaLevel { first.height } else { Default::default() };
        LocalFrame::new(Geodetic { height, ..first })
    })
}

struct Mismatch;

/// The frame in which the first known place has its given coordinates, checked at the farthest.
fn georeference(positions: &[Stamped<Position>]) -> Result<Option<LocalFrame>, Mismatch> {
    let mut pairs = positions.iter().filter_map(|position| match position.value {
        Position::Local(local, place) => Some((local, place?)),
        _ => None,
    });
    let Some((local, place)) = pairs.next() else {
        return Ok(None);
    };
    // The axes turn as the origin moves, so each step leaves a remainder, which shrinks by the
    // ratio of the offset to the earth's radius.
    let mut frame = LocalFrame::new(place);
    for _ in 0..6 {
        let origin = frame.to_geodetic(frame.to_local(place) - local).map_err(|_| Mismatch)?;
        frame = LocalFrame::new(origin);
    }
    let reach = |other: &Enu| (other - local).xy().norm_squared();
    let farthest = pairs.max_by(|a, b| reach(&a.0).total_cmp(&reach(&b.0)));
    let (far_local, far_place) = farthest.unwrap_or((local, place));
    let miss_m = (frame.to_local(far_place) - far_local).xy().norm();
    if miss_m <= 5.0 + 0.05 * reach(&far_local).sqrt() { Ok(Some(frame)) } else { Err(Mismatch) }
}

/// The height at which the vehicle last said that it stood, before it first left the ground.
fn ground_up_m(trajectory: &Trajectory, airborne: &[Stamped<bool>], start_s: f64) -> Option<f64> {
    let takeoff = airborne.iter().position(|state| state.value).unwrap_or(airborne.len());
    let standing = airborne.get(takeoff.checked_sub(1)?)?;
    let time_s = standing.time_s - start_s;
    let before_takeoff = airborne.get(takeoff).is_none_or(|state| state.time_s >= start_s - 1.0);
    let samples = trajectory.samples();
    let index = samples.partition_point(|sample| sample.time_s <= time_s).saturating_sub(1);
    before_takeoff.then(|| samples[index].position.z)
}

/// Whether the vehicle moved during a spell in which it said that it was in the air. Neither sign
/// is enough alone: a receiver wanders on the ground, and a land detector is fooled on a bench.
fn flew(
    trajectory: &Trajectory,
    airborne: &[Stamped<bool>],
    start_s: f64,
    ground_up_m: Option<f64>,
    vehicle: Option<Vehicle>,
) -> bool {
    const TRAVEL_M: f64 = 3.0;
    // An aeroplane cannot hop, and its autopilot takes being carried for flying.
    let is_aeroplane = vehicle == Some(Vehicle::FixedWing) && !airborne.is_empty();
    let (climb_m, travel_m) =
        if is_aeroplane { (10.0 * CLIMB_M, 10.0 * TRAVEL_M) } else { (CLIMB_M, TRAVEL_M) };
    let samples = trajectory.samples();
    let moved = |spell: &[Sample]| {
        let bounds = BoundingBox::around(spell.iter().map(|sample| sample.position));
        let size = bounds.map_or(Enu::zeros(), |bounds| bounds.size());
        let hovers = |ground_m| spell.iter().any(|sample| sample.position.z > ground_m + travel_m);
        size.z > climb_m || size.xy().norm() > travel_m || ground_up_m.is_some_and(hovers)
    };
    if airborne.is_empty() {
        return moved(samples);
    }
    let index = |state: &Stamped<bool>| {
        samples.partition_point(|sample| sample.time_s < elapsed_s(start_s, state.time_s))
    };
    let mut spells = airborne.chunk_by(|a, b| a.value == b.value).map(|run| run[0]).peekable();
    let mut from = 0;
    while let Some(state) = spells.next() {
        let to = spells.peek().map_or(samples.len(), index).max(from);
        if state.value && moved(&samples[from..to]) {
            return true;
        }
        from = to;
    }
    false
}
