//! What a monitor says each second.

use std::sync::Arc;

use cphy_conflict::{AlertLevel, Encounter, ZoneEntry};
use cphy_core::{BoundingBox, BoxForecast, Enu, Forecast, Intent, LocalFrame};
use cphy_track::{Track, TrackId};
use serde::Serialize;
use serde_json::{Value, json};

/// All tracks at one whole second.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Situation {
    /// Seconds on the reports' clock.
    pub time_s: f64,
    /// The confirmed tracks, in order of id.
    pub tracks: Vec<MonitoredTrack>,
    /// The pairs of tracks that may come too close.
    pub encounters: Vec<Encounter>,
}

/// One drone. Positions are metres east, north and up.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MonitoredTrack {
    /// Its number, which is never used again.
    pub id: TrackId,
    /// The name that it last gave, such as its Remote ID.
    pub identity: Option<Arc<str>>,
    /// The time of its latest report.
    pub last_report_s: f64,
    /// Where it is.
    pub position: Enu,
    /// The standard deviation of each coordinate.
    pub position_sigma_m: Enu,
    /// Metres a second.
    pub velocity: Enu,
    /// What it seems to be doing, and its novelty; `None` while the track is too young.
    pub intent: Option<Intent>,
    /// Where it will be.
    pub boxes: Vec<BoxForecast>,
    /// For a novel track, the forecaster's latest points that still lie ahead.
    pub forecast: Vec<Forecast>,
    /// The zones that it may enter, or that have an alert.
    pub zones: Vec<ZoneEntry>,
}

impl MonitoredTrack {
    pub(super) fn new(
        track: Track,
        intent: Option<Intent>,
        boxes: Vec<BoxForecast>,
        forecast: Vec<Forecast>,
        zones: Vec<ZoneEntry>,
    ) -> Self {
        let Track { id, identity, last_report_s, estimate, .. } = track;
        let (position, velocity) = (estimate.position, estimate.velocity);
        let position_sigma_m = estimate.covariance.diagonal().xyz().map(f64::sqrt);
        Self {
            id,
            identity,
            last_report_s,
            position,
            position_sigma_m,
            velocity,
            intent,
            boxes,
            forecast,
            zones,
        }
    }

    /// The highest level of its zone alerts.
    pub fn level(&self) -> AlertLevel {
        self.zones.iter().map(|entry| entry.level).max().unwrap_or_default()
    }
}

impl Situation {
    /// An RFC 7946 feature collection: a point for each track, with the track as its properties,
    /// and a polygon for each of its boxes. `frame` places the coordinates on earth. What lies deep
    /// within the earth has no latitude, and gets a null geometry.
    pub fn to_geojson(&self, frame: &LocalFrame) -> Value {
        let place = |position: Enu| {
            let place = frame.to_geodetic(position).ok()?;
            Some([place.longitude.degrees(), place.latitude.degrees(), place.height.metres()])
        };
        let mut features = Vec::new();
        for track in &self.tracks {
            features.push(feature("Point", place(track.position), json!(track)));
            for BoxForecast { horizon_s, best, .. } in &track.boxes {
                let ring: Option<Vec<_>> = floor_ring(best).into_iter().map(place).collect();
                let height_m = best.size().z;
                let properties =
                    json!({"track": track.id, "horizon_s": horizon_s, "height_m": height_m});
                features.push(feature("Polygon", ring.map(|ring| [ring]), properties));
            }
        }
        let Self { time_s, encounters, .. } = self;
        let mut all =
            json!({"type": "FeatureCollection", "time_s": time_s, "encounters": encounters});
        all["features"] = features.into();
        all
    }
}

/// `json!` would copy each part that is already a value, so those are moved in.
fn feature(kind: &str, coordinates: Option<impl Serialize>, properties: Value) -> Value {
    let geometry = coordinates.map(|coordinates| json!({"type": kind, "coordinates": coordinates}));
    Value::from_iter([
        ("type", "Feature".into()),
        ("geometry", geometry.into()),
        ("properties", properties),
    ])
}

/// The corners of a box's floor, anticlockwise and closed.
fn floor_ring(bounds: &BoundingBox) -> [Enu; 5] {
    let (min, max) = (bounds.min(), bounds.max());
    [
        min,
        Enu::new(max.x, min.y, min.z),
        Enu::new(max.x, max.y, min.z),
        Enu::new(min.x, max.y, min.z),
        min,
    ]
}
