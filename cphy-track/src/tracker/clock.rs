//! Follows the reports' times without letting a wrong one sweep the tracks away.

use serde::{Deserialize, Serialize};

use super::entry::{Entry, check_time};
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

/// The transmitter that last moved the clock. It stamps its own reports, and may run fast.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Pacer {
    /// A hash of its identity.
    key: u32,
    /// Past this, the next report of every other source would be late.
    limit_s: Option<f64>,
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
    #[serde(default)]
    pacer: Option<Pacer>,
}

impl Clock {
    /// Hears of a report, and returns the later time to which the clock should move, if any.
    ///
    /// A small step is taken at once. A leap, as at the start or after a silence, is taken once
    /// reports have kept to the new time for a while with none at the old time. So is a step by
    /// which one transmitter would leave all other sources behind.
    #[inline]
    pub(super) fn follow(&mut self, entry: &Entry, rules: &Rules) -> Option<f64> {
        self.dissent_s = None;
        let (time_s, lag_s) = (entry.time_s, rules.settings.lag_s);
        let period_s = rules.devices[entry.sensor].period_s;
        let (step_s, key) = (lag_s.max(1.5 * period_s), entry.identity.as_deref().map(key_of));
        if let Some(now_s) = self.now_s.filter(|now_s| time_s <= now_s + step_s) {
            let grace_s = rules.longest_period_s + lag_s;
            match &mut self.pacer {
                Some(pacer) if Some(pacer.key) == key => {
                    if time_s <= pacer.limit_s.unwrap_or(time_s).max(now_s) {
                        return (time_s > now_s).then_some(time_s);
                    }
                }
                pacer if time_s > now_s => {
                    *pacer = key.map(|key| Pacer { key, limit_s: Some(now_s + grace_s) });
                    return Some(time_s);
                }
                Some(Pacer { limit_s, .. }) => {
                    // A source whose clock has stopped must not stop this one.
                    if *limit_s <= Some(time_s + grace_s - period_s / 2.0) {
                        (*limit_s, self.leap) = (Some(time_s + grace_s), None);
                    }
                    return None;
                }
                None => return None,
            }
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
        self.pacer = key.map(|key| Pacer { key, limit_s: None });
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

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn key_of(identity: &str) -> u32 {
    identity
        .bytes()
        .fold(0x811c_9dc5, |key, byte| (key ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
