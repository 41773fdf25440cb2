//! Zone entry: which zones a track may enter, when, and at what level of alert.

use std::collections::BTreeMap;
use std::sync::Arc;

use cphy_core::{BoundingBox, Sample};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::{Deserialize, Deserializer, Serialize};

use crate::alert::{Alert, Evidence};
use crate::futures::{FUTURES, Sampler, evidence};
use crate::sweep::Bundle;
use crate::{
    AlertLevel, AlertReason, AlertSettings, Assumption, Error, LocalZone, MotionSettings,
    WatchedTrack,
};

type Index = RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>;

/// How a [`ZoneWatch`] looks ahead and alerts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ZoneSettings {
    /// How far to look ahead, up to 600 s. Default 30.
    pub horizon_s: f64,
    /// Between updates no further apart than this, a drone is taken to have flown straight, and a
    /// zone on that line to have been crossed. Default 15.
    pub max_gap_s: f64,
    /// How drones stray.
    pub motion: MotionSettings,
    /// When alerts rise and fall.
    pub alerts: AlertSettings,
}

impl Default for ZoneSettings {
    fn default() -> Self {
        let (motion, alerts) = Default::default();
        Self { horizon_s: 30.0, max_gap_s: 15.0, motion, alerts }
    }
}

/// How one track stands to one zone.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ZoneEntry {
    /// The zone.
    pub id: Arc<str>,
    /// The probability of being in it, while it is active, at some time within the horizon.
    pub probability: f64,
    /// The median time to entry if it does enter; zero inside, and `None` at probability zero.
    pub time_to_entry_s: Option<f64>,
    /// The alert.
    pub level: AlertLevel,
    /// Why it has that level.
    pub reason: AlertReason,
    /// What was unknown of the zone's heights or times, and so taken to be what warns most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumption>,
}

/// One track's memory between updates: its last position and its standing alerts. Keep one with
/// each track, starting from `default()`. Saved and restored, it continues exactly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ZoneAlerts {
    #[serde(deserialize_with = "checked")]
    latest: Option<Sample>,
    standing: BTreeMap<Arc<str>, Alert>,
}

fn checked<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Sample>, D::Error> {
    let latest = Option::<Sample>::deserialize(deserializer)?;
    latest
        .iter()
        .try_for_each(|sample| sample.check_after(None))
        .map_err(serde::de::Error::custom)?;
    Ok(latest)
}

impl ZoneAlerts {
    /// The time of the last update, on the tracks' clock.
    pub fn time_s(&self) -> Option<f64> {
        self.latest.map(|latest| latest.time_s)
    }

    /// The highest standing level.
    pub fn level(&self) -> AlertLevel {
        self.standing.values().map(|alert| alert.level).max().unwrap_or_default()
    }
}

/// A set of zones under a spatial index. It does not change, so threads can share it.
#[derive(Debug, Clone)]
pub struct ZoneWatch {
    settings: ZoneSettings,
    sampler: Sampler,
    /// In order of id.
    zones: Vec<LocalZone>,
    index: Index,
}

impl ZoneWatch {
    /// Indexes `zones`.
    ///
    /// # Errors
    /// [`Error::Invalid`] for a setting out of range.
    pub fn new(
        zones: impl IntoIterator<Item = LocalZone>,
        settings: ZoneSettings,
    ) -> Result<Self, Error> {
        settings.alerts.check()?;
        cphy_core::Error::check_positive("max_gap_s", settings.max_gap_s)?;
        let sampler = Sampler::new(settings.horizon_s, &settings.motion)?;
        let mut zones: Vec<LocalZone> = zones.into_iter().collect();
        zones.sort_by(|a, b| a.id.cmp(&b.id));
        let index = index(zones.iter().map(|zone| zone.bounds));
        Ok(Self { settings, sampler, zones, index })
    }

    /// The zones, in order of id.
    pub fn zones(&self) -> &[LocalZone] {
        &self.zones
    }

    /// The zones whose own boxes meet `area` when seen from above, in order of id.
    pub fn zones_near(&self, area: BoundingBox) -> impl Iterator<Item = &LocalZone> {
        let mut near = self.near(area);
        near.sort_unstable();
        near.into_iter().map(|index| &self.zones[index])
    }

    /// The zones that a track may enter, with no memory of earlier alerts.
    ///
    /// # Errors
    /// As for [`update`](Self::update).
    pub fn entries(&self, track: &WatchedTrack) -> Result<Vec<ZoneEntry>, Error> {
        self.update(track, &mut ZoneAlerts::default())
    }

    /// Moves a track's alerts on to the time of its estimate. It returns, in order of id, each zone
    /// that has an alert or a probability above zero.
    ///
    /// # Errors
    /// [`Error::Invalid`] for NaN, a number past 1e9 or a time before the last update's, and
    /// [`Error::Covariance`]. The alerts are then unchanged.
    pub fn update(
        &self,
        track: &WatchedTrack,
        alerts: &mut ZoneAlerts,
    ) -> Result<Vec<ZoneEntry>, Error> {
        track.check()?;
        let now = Sample::new(track.estimate.time_s, track.estimate.position);
        now.check_after(alerts.latest.as_ref().filter(|latest| latest.time_s != now.time_s))?;
        let futures = self.sampler.futures(track)?;
        let before = alerts.latest.replace(now);
        let before = before.filter(|at| now.time_s - at.time_s <= self.settings.max_gap_s);

        let reach = futures.bounds().including(now.position);
        let reach = reach.including(before.unwrap_or(now).position);
        let mut near = self.near(reach);
        alerts.standing.retain(|id, _| {
            let first = self.zones.partition_point(|zone| zone.id < *id);
            let is_known = self.zones.get(first).is_some_and(|zone| zone.id == *id);
            near.extend(is_known.then_some(first));
            is_known
        });
        near.sort_unstable();
        near.dedup();

        let mut entries = Vec::new();
        for layers in near.chunk_by(|&a, &b| self.zones[a].id == self.zones[b].id) {
            let id = &self.zones[layers[0]].id;
            let layers = layers.iter().map(|&index| &self.zones[index]);
            let evidence = weigh(layers.clone(), &futures, before);
            let previous = alerts.standing.get(id).copied();
            let (mut alert, mut reason) =
                self.settings.alerts.next(previous, &evidence, now.time_s);
            if !layers.clone().any(|layer| layer.is_restricted) {
                (alert.level, reason) = (AlertLevel::Clear, AlertReason::Unrestricted);
            }
            if alert.level > AlertLevel::Clear {
                alerts.standing.insert(id.clone(), alert);
            } else if previous.is_some() {
                alerts.standing.remove(id);
            }
            if alert.level > AlertLevel::Clear || evidence.probability > 0.0 {
                let mut assumptions: Vec<_> =
                    layers.flat_map(LocalZone::assumptions).copied().collect();
                assumptions.sort_unstable();
                assumptions.dedup();
                entries.push(ZoneEntry {
                    id: id.clone(),
                    probability: evidence.probability,
                    time_to_entry_s: evidence.time_left_s,
                    level: alert.level,
                    reason,
                    assumptions,
                });
            }
        }
        Ok(entries)
    }

    fn near(&self, area: BoundingBox) -> Vec<usize> {
        self.index.locate_in_envelope_intersecting(from_above(area)).map(|at| at.data).collect()
    }
}

/// What the futures, and the leg flown since `before`, say of the layers of one zone.
pub(crate) fn weigh<'a>(
    mut layers: impl Iterator<Item = &'a LocalZone> + Clone,
    futures: &Bundle<FUTURES>,
    before: Option<Sample>,
) -> Evidence {
    let mut times_s = [f32::INFINITY; FUTURES];
    for prism in layers.clone().filter_map(|layer| layer.prism(futures)) {
        futures.enter(&prism, &mut times_s);
    }
    let (evidence, now) = (evidence(&times_s), futures.start);
    if layers.clone().any(|layer| layer.contains(now.position, now.time_s)) {
        return Evidence {
            violation: Some(AlertReason::Inside),
            time_left_s: Some(0.0),
            ..evidence
        };
    }
    let has_crossed = before.is_some_and(|before| {
        layers.clone().any(|layer| layer.entry_on_leg(before, now).is_some())
            && !layers.any(|layer| layer.contains(before.position, before.time_s))
    });
    Evidence { violation: has_crossed.then_some(AlertReason::Crossed), ..evidence }
}

/// An R-tree of boxes seen from above, each with its place in the list.
pub(crate) fn index(boxes: impl Iterator<Item = BoundingBox>) -> Index {
    let rectangles = boxes.map(|bounds| Rectangle::from_aabb(from_above(bounds)));
    RTree::bulk_load(rectangles.zip(0..).map(|(shape, at)| GeomWithData::new(shape, at)).collect())
}

fn from_above(bounds: BoundingBox) -> AABB<[f64; 2]> {
    AABB::from_corners(bounds.min().xy().into(), bounds.max().xy().into())
}
