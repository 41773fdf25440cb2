//! Everything that the family can say of one recorded flight.

use cphy_conflict::{Site, Track, ZoneAlerts, ZoneEntry, ZoneWatch};
use cphy_core::{BoxForecast, Enu, Forecast, Intent};
use cphy_intent::IntentModel;
use cphy_intent::vehicle::{AirframeEstimate, AirframeModel};
use cphy_io::Flight;
use cphy_reservoir::ReservoirForecaster;
use serde::Serialize;

use super::Error;
use super::forecasts::Forecasts;

const YEAR_2000_S: f64 = 946_684_800.0;

/// What [`analyze`] found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlightAnalysis {
    /// The track's name in the log, if it has one.
    pub name: Option<String>,
    /// The verdict on the whole flight, unless it could not be judged.
    pub intent: Option<Intent>,
    /// Whether it flies like a multirotor or a fixed wing, from the track alone.
    pub airframe: Option<AirframeEstimate>,
    /// Why it could not be judged.
    pub not_judged: Option<String>,
    /// Each second of the flight that has an intent or a zone entry.
    pub steps: Vec<Step>,
}

/// One second of a flight, judged from no later sample.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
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
    /// For a novel track, the reservoir's forecast, which is renewed every 5 s.
    pub forecast: Vec<Forecast>,
    /// The zones that it may enter, or that have an alert. Without an intent they are judged on
    /// kinematics alone.
    pub zones: Vec<ZoneEntry>,
}

/// Where and when `flight` took place, as far as its log says, for placing zones around it.
pub fn site_of(flight: &Flight) -> Option<Site> {
    Some(Site {
        ground_up_m: flight.ground_up_m,
        sea_level_up_m: flight.origin_altitude_m.map(|metres| -metres),
        // A clock that was never set counts from 1970, when every schedule would read as inactive.
        epoch: flight.start.filter(|start| start.unix_seconds() > YEAR_2000_S),
        ..Site::new(flight.frame?)
    })
}

/// The intent, future airspace and zone alerts of `flight` at each second. A flight that is too
/// short, or never left the ground, gets [`not_judged`](FlightAnalysis::not_judged) instead.
///
/// # Errors
/// [`Error::Intent`] for a flight of more than a week, and those of the other stages.
pub fn analyze(
    flight: &Flight,
    model: &IntentModel,
    zones: Option<&ZoneWatch>,
) -> Result<FlightAnalysis, Error> {
    let named = FlightAnalysis { name: flight.name.clone(), ..FlightAnalysis::default() };
    let trajectory = match flight.flown_track() {
        Ok(trajectory) => trajectory,
        Err(reason) => return Ok(FlightAnalysis { not_judged: Some(reason.to_string()), ..named }),
    };
    let (mut alerts, mut forecasts) = (ZoneAlerts::default(), Forecasts::default());
    let forecaster = ReservoirForecaster::default();
    let mut steps = Vec::new();
    for (history, assessment) in model.replay(trajectory)? {
        let (intent, airspace) = assessment.unzip();
        let airspace = airspace.unwrap_or_default();
        if forecasts.overdue_s(&history, intent.as_ref()).is_some() {
            forecasts.renew(&history, &forecaster)?;
        }
        let track = || Track::from_history(&history).with_airspace(&airspace, &history);
        let zones =
            zones.map(|watch| watch.update(&track(), &mut alerts)).transpose()?.unwrap_or_default();
        if intent.is_some() || !zones.is_empty() {
            steps.push(Step {
                time_s: history.age_s(),
                position: history.latest().position,
                novelty: intent.as_ref().map(|intent| intent.novelty),
                intent,
                boxes: airspace.boxes,
                forecast: forecasts.ahead(&history),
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
