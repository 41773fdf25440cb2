//! Follows the reports' times without letting a wrong one sweep the tracks away.

use serde::{Deserialize, Serialize};

use super::entry::check_time;
use super::settings::Rules;
use crate::Error;

/// A report further than this ahead of a running clock is given up.
pub(super) const MAX_WAIT_S: f64 = 60.0;

/// A time well ahead of the clock, at which reports have begun to come.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Leap {
    time_s: f64,
    /// Rises with each report near that time and falls with each far from it.
    support: u32,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    pub(super) now_s: Option<f64>,
    /// Reports before this are refused.
    pub(super) oldest_s: Option<f64>,
    leap: Option<Leap>,
    /// Where the last leap landed.
    landing_s: Option<f64>,
    /// The first of an unbroken run of reports from long before that.
    dissent_s: Option<f64>,
}

impl Clock {
    /// Hears of a report at `time_s` from a sensor with this period, and returns the later time
    /// to which the clock should move, if any.
    ///
    /// A small step is taken at once. A leap, as at the start or after a silence, is taken once
    /// reports have kept to the new time for a while with none at the old time.
    #[inline]
    pub(super) fn follow(&mut self, time_s: f64, period_s: f64, rules: &Rules) -> Option<f64> {
        self.dissent_s = None;
        let lag_s = rules.settings.lag_s;
        let step_s = lag_s.max(1.5 * period_s);
        if let Some(now_s) = self.now_s.filter(|now_s| time_s <= now_s + step_s) {
            return (time_s > now_s).then_some(time_s);
        }
        let proof_s = lag_s.max(rules.longest_period_s);
        let leap = self.leap.get_or_insert(Leap { time_s, support: 0 });
        if (time_s - leap.time_s).abs() > proof_s + MAX_WAIT_S {
            leap.support = leap.support.saturating_sub(1);
            if leap.support > 0 {
                return None;
            }
            leap.time_s = time_s;
        }
        *leap = Leap { time_s: leap.time_s.min(time_s), support: leap.support.saturating_add(2) };
        let landing_s = match time_s - leap.time_s {
            held_s if held_s < proof_s => return None,
            held_s if held_s <= proof_s + step_s => time_s,
            _ => leap.time_s,
        };
        self.landing_s = Some(landing_s);
        self.landing_s
    }

    /// Hears of a late report, and says whether the last leap was a mistake: the clock has hardly
    /// moved since, and for a while reports have come only from long before it.
    pub(super) fn was_misled(&mut self, time_s: f64, rules: &Rules) -> bool {
        let (Some(now_s), Some(landing_s)) = (self.now_s, self.landing_s) else { return false };
        now_s - landing_s < MAX_WAIT_S
            && time_s < landing_s - MAX_WAIT_S
            && time_s - *self.dissent_s.get_or_insert(time_s)
                >= 2.0 * rules.settings.lag_s.max(rules.longest_period_s)
    }

    /// Moves on to `time_s`, if that is later.
    pub(super) fn advance(&mut self, time_s: f64, lag_s: f64) {
        if self.now_s < Some(time_s) {
            (self.now_s, self.leap) = (Some(time_s), None);
            self.close(time_s - lag_s);
        }
    }

    /// Refuses reports before `time_s` from now on.
    pub(super) fn close(&mut self, time_s: f64) {
        self.oldest_s = Some(self.oldest_s.map_or(time_s, |oldest_s| oldest_s.max(time_s)));
    }

    /// Checks a restored clock.
    pub(super) fn check(&self) -> Result<(), Error> {
        self.oldest_s.map(|time_s| cphy_core::Error::check_finite("time_s", time_s)).transpose()?;
        let times = [self.now_s, self.leap.map(|leap| leap.time_s), self.landing_s, self.dissent_s];
        times.into_iter().flatten().try_for_each(|time_s| check_time(time_s).map(drop))
    }
}
