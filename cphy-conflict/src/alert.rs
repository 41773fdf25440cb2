//! Alert levels, and the hysteresis that keeps them steady.

use std::fmt;

use cphy_core::Error;
use serde::{Deserialize, Serialize};

/// A warning stays while the time left is under this many times its threshold.
const WARNING_MARGIN: f64 = 1.5;

/// How urgent a conflict is. Levels are ordered from `Clear` up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertLevel {
    /// No alert.
    #[default]
    Clear,
    /// A violation is likely within the horizon.
    Caution,
    /// A violation is likely within [`AlertSettings::warning_s`].
    Warning,
    /// The drone is in the zone, or the two drones are too close.
    Violation,
}

/// Why an alert has its level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AlertReason {
    /// The probability is too low for an alert.
    Unlikely,
    /// The probability has reached [`AlertSettings::raise_probability`].
    Likely,
    /// It has, and little time is left.
    Imminent,
    /// The estimated position is in the zone, or within the separation minima.
    Inside,
    /// The drone passed through the zone since the last update.
    Crossed,
    /// The risk has eased, but not far enough or for long enough to lower the level.
    Easing,
    /// The zone only informs, so it raises no alert.
    Unrestricted,
}

impl fmt::Display for AlertLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Clear => "clear",
            Self::Caution => "caution",
            Self::Warning => "warning",
            Self::Violation => "violation",
        })
    }
}

impl fmt::Display for AlertReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Unlikely => "entry is unlikely",
            Self::Likely => "entry is likely",
            Self::Imminent => "entry is likely and near",
            Self::Inside => "it is inside",
            Self::Crossed => "it passed through since the last update",
            Self::Easing => "the risk is easing, but has not passed",
            Self::Unrestricted => "the zone has no restriction",
        })
    }
}

/// When alerts rise and fall. A level rises at once, and falls only after its looser condition
/// has failed for `hold_s`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertSettings {
    /// The probability that raises an alert. Default 0.5.
    pub raise_probability: f64,
    /// The probability that keeps one: above zero, and no more than the first. Default 0.2.
    pub keep_probability: f64,
    /// A caution becomes a warning with this many seconds left, and stays one below 1.5 times as
    /// many. Default 10.
    pub warning_s: f64,
    /// Seconds that a level outlasts its condition. Default 8.
    pub hold_s: f64,
}

impl Default for AlertSettings {
    fn default() -> Self {
        Self { raise_probability: 0.5, keep_probability: 0.2, warning_s: 10.0, hold_s: 8.0 }
    }
}

/// What one update found of one conflict.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    pub probability: f64,
    pub time_left_s: Option<f64>,
    pub probability_inside: f64,
    /// [`AlertReason::Inside`] or [`AlertReason::Crossed`].
    pub violation: Option<AlertReason>,
}

/// An alert that is up.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alert {
    pub level: AlertLevel,
    /// When its level's condition last held.
    supported_s: f64,
}

impl AlertSettings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let Self { raise_probability: raise, keep_probability: keep, warning_s, hold_s } = *self;
        Error::check("raise_probability", raise, raise > 0.0 && raise <= 1.0, "above 0, up to 1")?;
        let expected = "above 0, up to raise_probability";
        Error::check("keep_probability", keep, keep > 0.0 && keep <= raise, expected)?;
        Error::check_not_negative("warning_s", warning_s)?;
        Error::check_not_negative("hold_s", hold_s).map(drop)
    }

    /// The alert that follows `previous`.
    pub(crate) fn next(
        &self,
        previous: Option<Alert>,
        evidence: &Evidence,
        time_s: f64,
    ) -> (Alert, AlertReason) {
        let (raised, reason) = match evidence.violation {
            Some(reason) => (AlertLevel::Violation, reason),
            None => evidence.level(self.raise_probability, self.warning_s),
        };
        let Some(previous) = previous.filter(|previous| previous.level > raised) else {
            return (Alert { level: raised, supported_s: time_s }, reason);
        };
        let kept = if evidence.probability_inside >= self.keep_probability {
            AlertLevel::Violation
        } else {
            evidence.level(self.keep_probability, WARNING_MARGIN * self.warning_s).0
        };
        if kept < previous.level && (0.0..self.hold_s).contains(&(time_s - previous.supported_s)) {
            return (previous, AlertReason::Easing);
        }
        let level = kept.min(previous.level);
        (
            Alert { level, supported_s: time_s },
            if level > raised { AlertReason::Easing } else { reason },
        )
    }
}

impl Evidence {
    fn level(&self, probability: f64, warning_s: f64) -> (AlertLevel, AlertReason) {
        match self.time_left_s.filter(|_| self.probability >= probability) {
            Some(left_s) if left_s <= warning_s => (AlertLevel::Warning, AlertReason::Imminent),
            Some(_) => (AlertLevel::Caution, AlertReason::Likely),
            None => (AlertLevel::Clear, AlertReason::Unlikely),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AlertLevel::*;
    use super::*;

    fn levels(seconds: &[(f64, f64)]) -> Vec<AlertLevel> {
        let settings = AlertSettings {
            raise_probability: 0.6,
            keep_probability: 0.3,
            warning_s: 10.0,
            hold_s: 2.0,
        };
        let alerts = (0..).zip(seconds).scan(None, |alert, (second, &(probability, left_s))| {
            let evidence =
                Evidence { probability, time_left_s: Some(left_s), ..Evidence::default() };
            Some(alert.insert(settings.next(*alert, &evidence, f64::from(second)).0).level)
        });
        alerts.collect()
    }

    #[test]
    fn a_level_rises_at_once_and_falls_after_the_hold() {
        let probabilities = [0.5, 0.6, 0.4, 0.4, 0.1, 0.4, 0.1, 0.1, 0.5];
        assert_eq!(
            levels(&probabilities.map(|probability| (probability, 20.0))),
            [Clear, Caution, Caution, Caution, Caution, Caution, Caution, Clear, Clear]
        );
    }

    #[test]
    fn a_warning_outlasts_a_wavering_time_to_entry() {
        assert_eq!(
            levels(&[11.0, 9.0, 12.0, 14.0, 12.0, 20.0, 20.0].map(|left_s| (0.9, left_s))),
            [Caution, Warning, Warning, Warning, Warning, Warning, Caution]
        );
    }
}
