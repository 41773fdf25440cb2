//! The paper's threat and proximity scores (Eq. 4 to 14), and its Algorithm 1 as advice.

use std::fmt;

use cphy_core::{Detection, Payload};
use serde::{Deserialize, Serialize};

use crate::classes::TOP_LEVEL;
use crate::{Class, Error, Role};

/// The energy and the noise at which Eq. 6 and 7 saturate.
const FULL_ENERGY_J: f64 = 1400.0;
const FULL_NOISE_DB: f64 = 80.0;

/// What is known of one object. Whatever is `None` is taken at its worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Observation {
    /// The probability that it is a drone.
    pub drone_probability: Option<f64>,
    /// From 0 (none or harmless) to 4 (Eq. 8).
    pub payload_level: Option<u8>,
    /// Half its mass times its speed squared (Eq. 6).
    pub kinetic_energy_j: Option<f64>,
    /// Its sound level. A quiet drone scores higher (Eq. 7).
    pub noise_db: Option<f64>,
    /// Whether its radio link can be scanned (Eq. 9).
    pub is_scannable: Option<bool>,
    /// How many drones fly together, at least 1 (Eq. 10).
    pub drones: Option<usize>,
    /// From 0 (flying away) to 1 (straight at the zone): D_path of Eq. 5 over its limit.
    pub approach: Option<f64>,
    /// The time left to respond, from 0 (none) to 1 (ample): D_time of Eq. 5.
    pub time_share: Option<f64>,
    /// The horizontal distance to the protected zone; 0 over it.
    pub distance_m: Option<f64>,
    /// The height above the zone's top; 0 below it.
    pub height_above_m: Option<f64>,
}

impl Observation {
    /// What the camera knows of `detections[index]`, given its detector's `classes`. It is `None`
    /// past the end of the list. A payload is observed as the drone that must be carrying it.
    pub fn of(detections: &[Detection], index: usize, classes: &[Class]) -> Option<Self> {
        let level = |found: &Detection| match classes.iter().find(|c| c.name == found.class)?.role {
            Role::Payload { level } => Some(level),
            Role::Drone | Role::OtherObject => None,
        };
        let found = detections.get(index)?;
        if let payload_level @ Some(_) = level(found) {
            return Some(Self { payload_level, ..Self::default() });
        }
        let payload_level = match &found.payload {
            Payload::NotAssessed => None,
            Payload::NoneSeen => Some(0),
            Payload::Seen(places) => {
                places.iter().try_fold(0, |worst, &at| Some(level(detections.get(at)?)?.max(worst)))
            }
        };
        let drone_probability = Some(found.drone_probability);
        Some(Self { drone_probability, payload_level, ..Self::default() })
    }

    fn check(&self) -> Result<(), cphy_core::Error> {
        let shares = [
            ("drone_probability", self.drone_probability),
            ("approach", self.approach),
            ("time_share", self.time_share),
        ];
        for (name, value) in shares {
            cphy_core::Error::check_share(name, value.unwrap_or(0.0))?;
        }
        let sizes = [
            ("kinetic_energy_j", self.kinetic_energy_j),
            ("noise_db", self.noise_db),
            ("distance_m", self.distance_m),
            ("height_above_m", self.height_above_m),
        ];
        for (name, value) in sizes {
            cphy_core::Error::check_not_negative(name, value.unwrap_or(0.0))?;
        }
        check_level("payload_level", self.payload_level.unwrap_or(0))?;
        cphy_core::Error::check_positive("drones", self.drones.unwrap_or(1) as f64).map(drop)
    }
}

/// The weights and limits of a site. The paper gives no values for them.
///
/// An input that a site cannot measure counts at its worst for as long as it has a weight.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThreatSettings {
    /// W_kinetic. Default 0.15.
    pub kinetic_weight: f64,
    /// W_noise. Default 0.05.
    pub noise_weight: f64,
    /// W_loaded. Default 0.4.
    pub payload_weight: f64,
    /// W_scannable. Default 0.1.
    pub unscannable_weight: f64,
    /// α, the cap on the object's threat. Default 0.7.
    pub object_limit: f64,
    /// β, the threat of a straight approach. Default 0.3.
    pub approach_weight: f64,
    /// Whether the time left counts. Otherwise D_time is 1. Default true.
    pub uses_time: bool,
    /// From this physical threat on, a drone counts as harmful. Default 0.5.
    pub harmful_threat: f64,
    /// From this payload level on, it does so whatever the other inputs. Default 2.
    pub harmful_level: u8,
    /// An object that is less likely to be a drone is ignored. Default 0.02.
    pub least_drone_probability: f64,
    /// D_m, the range of the sensors. A drone within half of it is near. Default 1000.
    pub range_m: f64,
    /// The length over which proximity falls off: the scale that Eq. 11 lacks. Default 100.
    pub falloff_m: f64,
    /// The zone's priority, which scales proximity in Eq. 4. Default 1.
    pub priority: f64,
}

impl Default for ThreatSettings {
    fn default() -> Self {
        Self {
            kinetic_weight: 0.15,
            noise_weight: 0.05,
            payload_weight: 0.4,
            unscannable_weight: 0.1,
            object_limit: 0.7,
            approach_weight: 0.3,
            uses_time: true,
            harmful_threat: 0.5,
            harmful_level: 2,
            least_drone_probability: 0.02,
            range_m: 1000.0,
            falloff_m: 100.0,
            priority: 1.0,
        }
    }
}

/// What an operator is advised to do, in rising order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    /// It is no drone, or a harmless one that is far away.
    Ignore,
    /// It is harmful but far away, or harmless but near.
    StandBy,
    /// It is in the zone, or harmful and near.
    Alert,
}

/// A ground for some [`Advice`]. It displays as a short sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ThreatReason {
    /// It is very unlikely to be a drone.
    NotADrone,
    /// Its payload's level is harmful.
    HarmfulPayload,
    /// Its physical threat is high.
    HighThreat,
    /// Neither its payload nor its physical threat is harmful.
    LowThreat,
    /// It is in the zone.
    Inside,
    /// It is within half the range.
    Near,
    /// It is beyond half the range.
    Far,
    /// This input was unknown, and so was taken at its worst.
    Unknown(&'static str),
}

impl fmt::Display for ThreatReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotADrone => "it is not a drone",
            Self::HarmfulPayload => "its payload is harmful",
            Self::HighThreat => "its threat score is high",
            Self::LowThreat => "its threat score is low",
            Self::Inside => "it is inside the zone",
            Self::Near => "it is near the zone",
            Self::Far => "it is far from the zone",
            Self::Unknown(input) => {
                return write!(formatter, "{input} is unknown, so the worst is assumed");
            }
        })
    }
}

/// The scores of one object, and what follows from them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ThreatAssessment {
    /// For a person to act on.
    pub advice: Advice,
    /// The findings, then the unknown inputs.
    pub reasons: Vec<ThreatReason>,
    /// P_t = (P_object + D_path)^D_time (Eq. 5).
    pub physical_threat: f64,
    /// L_d = 1 / (1 + exp((d − D_m / 2) / falloff)) for the slant distance d (Eq. 11 to 14).
    pub proximity: f64,
    /// P_t + priority × L_d (Eq. 4).
    pub danger: f64,
}

impl ThreatSettings {
    /// The paper's own case, in which the payload alone is the physical threat.
    pub fn camera_only() -> Self {
        Self {
            kinetic_weight: 0.0,
            noise_weight: 0.0,
            payload_weight: 1.0,
            unscannable_weight: 0.0,
            object_limit: 1.0,
            approach_weight: 0.0,
            uses_time: false,
            ..Self::default()
        }
    }

    /// Scores an object. Leaving an input out never lowers the advice or a score.
    ///
    /// # Errors
    /// [`Error::Invalid`] names a setting or an input that is out of range.
    pub fn assess(&self, seen: &Observation) -> Result<ThreatAssessment, Error> {
        self.check()?;
        seen.check()?;
        let mut unknown = Vec::new();
        let physical_threat = self.physical_threat(seen, &mut unknown);
        let distance_m = seen.distance_m.unwrap_or(0.0).hypot(seen.height_above_m.unwrap_or(0.0));
        let proximity = 1.0 / (1.0 + ((distance_m - self.range_m / 2.0) / self.falloff_m).exp());
        let inputs = [
            ("payload_level", seen.payload_level.is_none()),
            ("distance_m", seen.distance_m.is_none()),
            ("height_above_m", seen.height_above_m.is_none()),
            ("drone_probability", seen.drone_probability.is_none()),
        ];
        unknown.extend(inputs.into_iter().filter(|input| input.1).map(|input| input.0));

        let harm = match seen.payload_level {
            Some(level) if level >= self.harmful_level => ThreatReason::HarmfulPayload,
            Some(_) if physical_threat < self.harmful_threat => ThreatReason::LowThreat,
            _ => ThreatReason::HighThreat,
        };
        let place = match distance_m {
            0.0 => ThreatReason::Inside,
            _ if proximity >= 0.5 => ThreatReason::Near,
            _ => ThreatReason::Far,
        };
        let mut advice = match (harm, place) {
            (ThreatReason::LowThreat, ThreatReason::Far) => Advice::Ignore,
            (ThreatReason::LowThreat, ThreatReason::Near) | (_, ThreatReason::Far) => {
                Advice::StandBy
            }
            _ => Advice::Alert,
        };
        let mut reasons = vec![harm];
        reasons.extend(seen.distance_m.map(|_| place));
        reasons.extend(unknown.into_iter().map(ThreatReason::Unknown));
        if seen.drone_probability.is_some_and(|chance| chance < self.least_drone_probability) {
            (advice, reasons) = (Advice::Ignore, vec![ThreatReason::NotADrone]);
        }
        let danger = physical_threat + self.priority * proximity;
        Ok(ThreatAssessment { advice, reasons, physical_threat, proximity, danger })
    }

    /// Eq. 5 to 10. It notes the `unknown` inputs that mattered, apart from the payload.
    fn physical_threat(&self, seen: &Observation, unknown: &mut Vec<&'static str>) -> f64 {
        let mut term = |name, share: Option<f64>, weight: f64| {
            unknown.extend((share.is_none() && weight > 0.0).then_some(name));
            weight * share.unwrap_or(1.0).clamp(0.0, 1.0)
        };
        let energy = seen.kinetic_energy_j.map(|energy| energy / FULL_ENERGY_J);
        let quietness = seen.noise_db.map(|noise| 1.0 - noise / FULL_NOISE_DB);
        let silence = seen.is_scannable.map(|is_scannable| f64::from(!is_scannable));
        let load = f64::from(seen.payload_level.unwrap_or(TOP_LEVEL)) / f64::from(TOP_LEVEL);
        let each = term("kinetic_energy_j", energy, self.kinetic_weight)
            + term("noise_db", quietness, self.noise_weight)
            + term("is_scannable", silence, self.unscannable_weight)
            + load * self.payload_weight;
        let path = term("approach", seen.approach, self.approach_weight);

        let swarm = each * seen.drones.unwrap_or(usize::MAX) as f64;
        unknown.extend((seen.drones.is_none() && each > 0.0).then_some("drones"));
        let base = swarm.min(self.object_limit) + path;
        match seen.time_share {
            _ if !self.uses_time => base,
            Some(share) => base.powf(share),
            None => {
                unknown.push("time_share");
                base.max(1.0)
            }
        }
    }

    fn check(&self) -> Result<(), cphy_core::Error> {
        let sizes = [
            ("kinetic_weight", self.kinetic_weight),
            ("noise_weight", self.noise_weight),
            ("payload_weight", self.payload_weight),
            ("unscannable_weight", self.unscannable_weight),
            ("object_limit", self.object_limit),
            ("approach_weight", self.approach_weight),
            ("harmful_threat", self.harmful_threat),
            ("priority", self.priority),
        ];
        for (name, value) in sizes {
            cphy_core::Error::check_not_negative(name, value)?;
        }
        check_level("harmful_level", self.harmful_level)?;
        cphy_core::Error::check_share("least_drone_probability", self.least_drone_probability)?;
        cphy_core::Error::check_positive("range_m", self.range_m)?;
        cphy_core::Error::check_positive("falloff_m", self.falloff_m).map(drop)
    }
}

fn check_level(name: &'static str, level: u8) -> Result<f64, cphy_core::Error> {
    cphy_core::Error::check(name, level.into(), level <= TOP_LEVEL, "from 0 to 4")
}
