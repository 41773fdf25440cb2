//! Everything that the family can say of one recorded flight.

use cphy_conflict::{Site, Track, ZoneAlerts, ZoneEntry, ZoneWatch};
use cphy_core::{Forecast, Intent};
use cphy_intent::{IntentModel, Step};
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
    /// Why it could not be judged.
    pub not_judged: Option<String>,
    /// Each second of the flight, from no later sample.
    pub steps: Vec<Step<Outlook>>,
}

/// What [`analyze`] adds to each step's intent and boxes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outlook {
    /// How unlike the training flights the track is. Above 1, it is novel.
    pub novelty: f64,
    /// The zones that it may enter, or that have an alert.
    pub zones: Vec<ZoneEntry>,
    /// For a novel track, the reservoir's forecast, which is renewed every 5 s.
    pub forecast: Vec<Forecast>,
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
    let analysis = model.analyze_with(trajectory, |history, intent, airspace| {
        if forecasts.overdue_s(history, Some(intent)).is_some() {
            forecasts.renew(history, &forecaster)?;
        }
        let track = || Track::from_history(history).with_airspace(airspace, history);
        let zones = zones.map(|watch| watch.update(&track(), &mut alerts)).transpose()?;
        Ok(Outlook {
            novelty: intent.novelty,
            zones: zones.unwrap_or_default(),
            forecast: forecasts.ahead(history),
        })
    });
    match analysis {
        Ok(analysis) => {
            Ok(FlightAnalysis { intent: Some(analysis.intent), steps: analysis.steps, ..named })
        }
        Err(Error::Intent(reason @ cphy_intent::Error::TooShort { .. })) => {
            Ok(FlightAnalysis { not_judged: Some(reason.to_string()), ..named })
        }
        Err(error) => Err(error),
    }
}
