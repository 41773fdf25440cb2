//! Everything that the family can say of one recorded flight.

use cphy_conflict::{WatchedTrack, ZoneAlerts, ZoneEntry, ZoneWatch};
use cphy_core::{BoxForecast, Enu, Forecast, Intent};
use cphy_intent::vehicle::{AirframeEstimate, AirframeModel};
use cphy_intent::{AssessedSecond, IntentExplanation, IntentModel};
use cphy_io::Flight;
use serde::Serialize;

use super::Error;
use super::forecasts::Follower;

/// What [`analyze_flight`] found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightAnalysis {
    /// The track's name in the log, if it has one.
    pub name: Option<String>,
    /// The verdict on the whole flight, unless it could not be judged.
    pub intent: Option<Intent>,
    /// Why it got that verdict, if [asked for](super::LogAnalysisSettings::explanation).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<IntentExplanation>,
    /// Whether it flies like a multirotor or a fixed wing, from the track alone.
    pub airframe: Option<AirframeEstimate>,
    /// Why it could not be judged.
    pub not_judged: Option<String>,
    /// Each second of the flight that has an intent or a zone entry.
    pub steps: Vec<FlightStep>,
}

/// One second of a flight, judged from no later sample.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightStep {
    /// Seconds from the flight's first sample.
    pub time_s: f64,
    /// Metres east, north and up.
    pub position: Enu,
    /// What the drone seems to be doing; `None` just after its start or a gap.
    pub intent: Option<Intent>,
    /// The intent's novelty. Above 1, the track fits no class.
    pub novelty: Option<f64>,
    /// Where it will be in the next 15 and 30 s.
    pub boxes: Vec<BoxForecast>,
    /// For a novel track, the reservoir's forecast for every fifth second up to 30 s ahead.
    pub forecast: Vec<Forecast>,
    /// The zones that it may enter, or that have an alert. Without an intent they are judged on
    /// kinematics alone.
    pub zones: Vec<ZoneEntry>,
}

/// The intent, future airspace and zone alerts of `flight` at each second. A flight that is too
/// short, or never left the ground, gets [`not_judged`](FlightAnalysis::not_judged) instead.
///
/// # Errors
/// [`Error::Intent`] for a flight of more than a week, and those of the other stages.
pub fn analyze_flight(
    flight: &Flight,
    model: &IntentModel,
    zones: Option<&ZoneWatch>,
) -> Result<FlightAnalysis, Error> {
    analyze_from(flight, model, zones, 0.0)
}

/// The same for a flight that starts at `start_s` on the zones' clock.
pub(super) fn analyze_from(
    flight: &Flight,
    model: &IntentModel,
    zones: Option<&ZoneWatch>,
    start_s: f64,
) -> Result<FlightAnalysis, Error> {
    let named = FlightAnalysis { name: flight.name.clone(), ..FlightAnalysis::default() };
    let trajectory = match flight.flown_track() {
        Ok(trajectory) => trajectory,
        Err(reason) => return Ok(FlightAnalysis { not_judged: Some(reason.to_string()), ..named }),
    };
    let (mut alerts, mut follower) = (ZoneAlerts::default(), Follower::default());
    let mut steps = Vec::new();
    for second in model.replay(trajectory)? {
        let AssessedSecond { history, intent, airspace, .. } = second?;
        let forecast = follower.forecast(&history, intent.as_ref())?;
        let track = || {
            let mut track = WatchedTrack::from_history(&history).with_airspace(&airspace, &history);
            track.estimate.time_s += start_s;
            track.paths_time_s += start_s;
            track
        };
        let zones =
            zones.map(|watch| watch.update(&track(), &mut alerts)).transpose()?.unwrap_or_default();
        if intent.is_some() || !zones.is_empty() {
            steps.push(FlightStep {
                time_s: history.age_s(),
                position: history.latest().position,
                novelty: intent.as_ref().map(|intent| intent.novelty),
                intent,
                boxes: airspace.boxes,
                forecast,
                zones,
            });
        }
    }
    let judged =
        Vec::from_iter(steps.iter().filter_map(|step| Some((step.time_s, step.intent.as_ref()?))));
    let verdict = model.verdict(trajectory, &judged);
    Ok(FlightAnalysis {
        not_judged: verdict.as_ref().err().map(ToString::to_string),
        intent: verdict.ok(),
        airframe: AirframeModel::embedded().classify(trajectory).ok(),
        steps,
        ..named
    })
}
