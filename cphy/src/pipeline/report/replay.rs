//! The page that replays tracks, and which of them it shows together.

use std::collections::BTreeMap;

use cphy_conflict::LocalZone;
use cphy_core::{BoundingBox, Enu, Sample, Trajectory};
use cphy_io::{Flight, FlightLog};
use serde::Serialize;

use super::page;
use super::track::{Moment, ShownTrack};
use crate::pipeline::{LogAnalysis, MonitoredTrack, Situation};

/// Tracks to replay in a browser: each one's path, its boxes against what then happened, its
/// intent, novelty and alerts over time, and why it got its verdict if that was explained.
///
/// A long or crowded page shows every few seconds, to stay quick.
#[derive(Debug, Clone, Serialize)]
pub struct ReplayPage {
    title: String,
    maps: Vec<Map>,
}

/// The tracks and zones that share one frame.
#[derive(Debug, Clone, Serialize)]
struct Map {
    tracks: Vec<ShownTrack>,
    zones: Vec<ShownZone>,
}

#[derive(Debug, Clone, Serialize)]
struct ShownZone {
    id: String,
    rings: Vec<Vec<[f64; 2]>>,
}

impl ReplayPage {
    /// The flights of `log`, with their `analysis` and the zones around them.
    ///
    /// Flights move together only if the log's calendar shows that they flew at the same time.
    /// Each of the others is replayed alone, on its own clock.
    pub fn of_log(title: &str, log: &FlightLog, analysis: &LogAnalysis) -> Self {
        let mut analyses = (1..).zip(analysis.flights.iter().zip(&analysis.watches));
        let maps = log.flights.chunk_by(|a, b| a.frame == b.frame).map(|flights| {
            let (mut tracks, mut watch) = (Vec::new(), None);
            let each = flights.iter().zip(scenes(flights)).zip(&mut analyses);
            for ((flight, (scene, start_s)), (number, (found, own_watch))) in each {
                let name = found.name.as_ref().map(|name| format!(" (track {name})"));
                let name = format!("flight {number}{}", name.unwrap_or_default());
                let verdict = found.intent.as_ref().map(|intent| &*intent.label);
                let verdict = verdict.or(found.not_judged.as_deref());
                let moments = Vec::from_iter(found.steps.iter().map(Moment::from));
                let track =
                    ShownTrack::new(name, verdict, &flight.trajectory, &moments, log.flights.len());
                tracks.push(ShownTrack {
                    scene,
                    start_s,
                    explanation: found.explanation.clone(),
                    ..track
                });
                watch = watch.or(own_watch.as_deref());
            }
            let zones =
                watch.zip(surroundings(flights)).map(|(watch, area)| watch.zones_near(area));
            Map { tracks, zones: zones.into_iter().flatten().map(ShownZone::from).collect() }
        });
        Self { title: title.to_owned(), maps: maps.collect() }
    }

    /// What a [`Monitor`](crate::pipeline::Monitor) said, in order of time, among its `zones`.
    pub fn of_situations(title: &str, situations: &[Situation], zones: &[LocalZone]) -> Self {
        let mut lives: BTreeMap<_, Vec<(f64, &MonitoredTrack)>> = BTreeMap::new();
        for Situation { time_s, tracks, .. } in situations {
            tracks
                .iter()
                .for_each(|track| lives.entry(track.id).or_default().push((*time_s, track)));
        }
        let tracks = lives.iter().filter_map(|(id, life)| {
            let path = life.iter().map(|(time_s, track)| Sample::new(*time_s, track.position));
            let path = Trajectory::new(path.collect()).ok()?;
            let (_, last) = life.last()?;
            let name = last.identity.as_deref().map_or_else(|| format!("track {id}"), String::from);
            let verdict = last.intent.as_ref().map(|intent| &*intent.label);
            let moments = Vec::from_iter(life.iter().copied().map(Moment::from));
            Some(ShownTrack::new(name, verdict, &path, &moments, lives.len()))
        });
        let map =
            Map { tracks: tracks.collect(), zones: zones.iter().map(ShownZone::from).collect() };
        Self { title: title.to_owned(), maps: vec![map] }
    }

    /// The page. It loads nothing from anywhere.
    pub fn to_html(&self) -> String {
        let script = concat!(include_str!("why.js"), include_str!("replay.js"));
        page(include_str!("replay.html"), script, self)
    }
}

impl From<&LocalZone> for ShownZone {
    fn from(zone: &LocalZone) -> Self {
        Self { id: zone.id().to_owned(), rings: zone.rings() }
    }
}

/// For each flight, a number that it shares with those that overlap it in time, and its start in
/// seconds from the earliest of them.
fn scenes(flights: &[Flight]) -> Vec<(usize, f64)> {
    let mut scenes = Vec::from_iter((0..flights.len()).map(|index| (index, 0.0)));
    let dated =
        flights.iter().enumerate().filter_map(|(index, flight)| Some((flight.start?, index)));
    let mut dated = Vec::from_iter(dated);
    dated.sort_unstable();
    let Some(&(mut opening, mut scene)) = dated.first() else { return scenes };
    let mut end_s = 0.0_f64;
    for (start, index) in dated {
        if start.seconds_since(opening) > end_s {
            (opening, scene, end_s) = (start, index, 0.0);
        }
        scenes[index] = (scene, start.seconds_since(opening));
        end_s = end_s.max(scenes[index].1 + flights[index].trajectory.duration_s());
    }
    scenes
}

/// More than the map can show, at any zoom.
fn surroundings(flights: &[Flight]) -> Option<BoundingBox> {
    let samples = flights.iter().flat_map(|flight| flight.trajectory.samples());
    let flown = BoundingBox::around(samples.map(|sample| sample.position))?;
    let margin = Enu::repeat(flown.size().max() + 5000.0);
    Some(BoundingBox::between(flown.min() - margin, flown.max() + margin))
}
