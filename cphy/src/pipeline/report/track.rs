//! One track as the page's script reads it: thinned, and rounded to centimetres.

use std::sync::Arc;

use cphy_conflict::{AlertLevel, ZoneEntry};
use cphy_core::{BoundingBox, BoxForecast, Enu, Forecast, Intent, Trajectory};
use cphy_intent::IntentExplanation;
use serde::Serialize;

use crate::pipeline::{FlightStep, MonitoredTrack};

/// The most steps of one track, and of a page, unless that leaves each track under the fewest.
const MOST_STEPS: usize = 7200;
const MOST_PAGE_STEPS: usize = 50_000;
const FEWEST_STEPS: usize = 20;

type Point = [f64; 3];

#[derive(Debug, Clone, Serialize)]
pub(super) struct ShownTrack {
    pub name: String,
    pub verdict: Option<String>,
    pub classes: Vec<Arc<str>>,
    /// The tracks of a map that have the same scene share a clock.
    pub scene: usize,
    /// What that clock reads when this track's reads zero.
    pub start_s: f64,
    pub segments: Vec<Vec<(f64, Point)>>,
    /// How many seconds each step stands for.
    pub stride: usize,
    pub steps: Vec<ShownStep>,
    pub explanation: Option<IntentExplanation>,
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct ShownStep {
    time: f64,
    position: Point,
    label: Option<Arc<str>>,
    probabilities: Option<Vec<f64>>,
    novelty: Option<f64>,
    boxes: Vec<ShownBox>,
    forecast: Vec<Point>,
    zones: Vec<ShownEntry>,
}

#[derive(Debug, Clone, Serialize)]
struct ShownBox {
    horizon: f64,
    best: [Point; 2],
    bound: [Point; 2],
    truth: Option<[Point; 2]>,
}

#[derive(Debug, Clone, Serialize)]
struct ShownEntry {
    id: Arc<str>,
    probability: f64,
    time: Option<f64>,
    level: AlertLevel,
    notes: Vec<String>,
}

/// What was said of one track at one second.
pub(super) struct Moment<'a> {
    time_s: f64,
    position: Enu,
    intent: Option<&'a Intent>,
    boxes: &'a [BoxForecast],
    forecast: &'a [Forecast],
    zones: &'a [ZoneEntry],
}

impl<'a> From<&'a FlightStep> for Moment<'a> {
    fn from(step: &'a FlightStep) -> Self {
        let FlightStep { time_s, position, intent, boxes, forecast, zones, .. } = step;
        Self {
            time_s: *time_s,
            position: *position,
            intent: intent.as_ref(),
            boxes,
            forecast,
            zones,
        }
    }
}

impl<'a> From<(f64, &'a MonitoredTrack)> for Moment<'a> {
    fn from((time_s, track): (f64, &'a MonitoredTrack)) -> Self {
        let MonitoredTrack { position, intent, boxes, forecast, zones, .. } = track;
        Self { time_s, position: *position, intent: intent.as_ref(), boxes, forecast, zones }
    }
}

impl ShownTrack {
    /// One of the page's `tracks` tracks.
    pub fn new(
        name: String,
        verdict: Option<&str>,
        path: &Trajectory,
        moments: &[Moment],
        tracks: usize,
    ) -> Self {
        let most_steps = (MOST_PAGE_STEPS / tracks).clamp(FEWEST_STEPS, MOST_STEPS);
        let skip = path.samples().len().div_ceil(2 * most_steps);
        let segments = path.segments().map(|segment| {
            let shown = segment.iter().step_by(skip).chain(segment.last());
            shown.map(|sample| (rounded(sample.time_s), point(sample.position))).collect()
        });
        let stride = moments.len().div_ceil(most_steps).max(1);
        // Of the seconds that share a step, the one with the highest alert stands for them.
        let urgency = |moment: &&Moment| moment.zones.iter().map(|entry| entry.level).max();
        let shown =
            moments.chunks(stride).filter_map(|chunk| chunk.iter().rev().max_by_key(urgency));
        let judged = moments.iter().find_map(|moment| moment.intent);
        let classes = judged.iter().flat_map(|intent| &intent.probabilities);
        Self {
            name,
            verdict: verdict.map(String::from),
            classes: classes.map(|(class, _)| class.clone()).collect(),
            scene: 0,
            start_s: 0.0,
            segments: segments.collect(),
            stride,
            steps: shown.map(|moment| moment.shown(path)).collect(),
            explanation: None,
        }
    }
}

impl Moment<'_> {
    fn shown(&self, path: &Trajectory) -> ShownStep {
        let Self { time_s, position, intent, boxes, forecast, zones } = *self;
        let corners = |bounds: BoundingBox| [point(bounds.min()), point(bounds.max())];
        let boxes = boxes.iter().map(|&BoxForecast { horizon_s, best, bound, .. }| ShownBox {
            horizon: horizon_s,
            best: corners(best),
            bound: corners(bound),
            truth: path.bounds_between(time_s, time_s + horizon_s).map(corners),
        });
        let zones = zones.iter().map(|entry| {
            let caveats = entry.assumptions.iter().map(ToString::to_string);
            ShownEntry {
                id: entry.id.clone(),
                probability: rounded(entry.probability),
                time: entry.time_to_entry_s.map(rounded),
                level: entry.level,
                notes: [entry.reason.to_string()].into_iter().chain(caveats).collect(),
            }
        });
        let shares =
            |intent: &Intent| intent.probabilities.iter().map(|class| rounded(class.1)).collect();
        ShownStep {
            time: time_s,
            position: point(position),
            label: intent.map(|intent| intent.label.clone()),
            probabilities: intent.map(shares),
            novelty: intent.map(|intent| rounded(intent.novelty)),
            boxes: boxes.collect(),
            forecast: forecast.iter().map(|ahead| point(ahead.position)).collect(),
            zones: zones.collect(),
        }
    }
}

fn point(position: Enu) -> Point {
    position.map(rounded).into()
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
