//! A simulated site to try everything on.

use cphy_conflict::LocalZone;
use cphy_core::{Enu, Sample, Trajectory};
use cphy_intent::{Airframe, Mission};
use cphy_track::{Pose, RadarNoise, Scenario, Sensor, Target};

use super::{Error, Monitor, MonitorSettings, ReplayPage, Situation, Stages};

const DURATION_S: f64 = 300.0;

/// Five simulated drones around a protected site, seen by a radar and by Remote ID. Three give
/// their names; of the two that do not, one wanders and one crosses the site.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Demo {
    /// The flights and the sensors.
    pub scenario: Scenario,
    /// The site.
    pub zones: Vec<LocalZone>,
}

impl Demo {
    /// The scene. It is the same every time.
    ///
    /// # Errors
    /// None in practice: those of building zones and trajectories.
    pub fn new() -> Result<Self, Error> {
        let drones = [
            (Mission::Mapping, Some("survey-1"), [-650.0, 420.0]),
            (Mission::Perimeter, Some("patrol-2"), [620.0, 450.0]),
            (Mission::Delivery, Some("parcel-3"), [-500.0, -480.0]),
            (Mission::Dashes, None, [600.0, -480.0]),
            (Mission::PointToPoint, None, [0.0, 0.0]),
        ];
        let targets = drones.map(|(mission, identity, centre)| {
            Ok(Target { flight: placed(mission, centre)?, identity: identity.map(String::from) })
        });
        let noise = RadarNoise::default();
        let radar = Sensor::radar("radar", 1.0, Pose::at(Enu::new(0.0, -60.0, 10.0)), noise);
        let sensors = vec![radar.into(), Sensor::position("remote-id", 1.0).into()];
        let fence =
            [[-170.0, -110.0], [140.0, -140.0], [190.0, 60.0], [20.0, 150.0], [-150.0, 100.0]];
        Ok(Self {
            scenario: Scenario {
                targets: targets.into_iter().collect::<Result<_, Error>>()?,
                sensors,
            },
            zones: vec![LocalZone::polygon("protected site", &[fence])?],
        })
    }

    /// The settings of a monitor that knows the scene's sensors.
    pub fn settings(&self) -> MonitorSettings {
        MonitorSettings { tracker: self.scenario.tracker_settings(), ..MonitorSettings::default() }
    }

    /// Feeds the simulated reports to a monitor with these stages.
    ///
    /// # Errors
    /// Those of the stages.
    pub fn run(&self, stages: Stages) -> Result<Vec<Situation>, Error> {
        let mut monitor = Monitor::new(self.zones.clone(), stages, self.settings())?;
        let mut situations = Vec::new();
        for arrival in self.scenario.reports(0)? {
            situations.extend(monitor.push(&arrival.report)?);
        }
        Ok(situations)
    }

    /// The `situations` of a run as a page.
    pub fn replay(&self, situations: &[Situation]) -> ReplayPage {
        ReplayPage::of_situations(
            "Simulated drones around a protected site",
            situations,
            &self.zones,
        )
    }
}

/// The first multirotor flight of this kind that suits the scene, centred on `centre`.
fn placed(mission: Mission, centre: [f64; 2]) -> Result<Trajectory, Error> {
    let widths_m = if mission == Mission::PointToPoint { 1500.0..2100.0 } else { 300.0..600.0 };
    let longest_s = if mission == Mission::Dashes { f64::INFINITY } else { 1.3 * DURATION_S };
    let suitable = (0..).map(|seed| mission.fly(seed)).find_map(|flight| {
        let bounds = flight.trajectory.bounds_between(0.0, DURATION_S)?;
        let suits = flight.airframe == Airframe::Multirotor
            && flight.trajectory.duration_s() < longest_s
            && widths_m.contains(&bounds.size().xy().max());
        suits.then_some((flight.trajectory, (bounds.min() + bounds.max()).xy() / 2.0))
    });
    let (flight, middle) = suitable.expect("the seeds never run out");
    let shift = Enu::new(centre[0], centre[1], 0.0) - middle.push(0.0);
    let shown = flight.samples().iter().take_while(|sample| sample.time_s <= DURATION_S);
    Ok(Trajectory::new(
        shown.map(|sample| Sample::new(sample.time_s, sample.position + shift)).collect(),
    )?)
}
