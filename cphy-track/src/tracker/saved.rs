//! The tracker's serde form.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

use super::clock::Clock;
use super::entry::Entry;
use super::picture::Picture;
use crate::error::check_within;
use crate::{Counts, Error, Tracker, TrackerSettings};

const FORMAT_VERSION: u32 = 1;

/// Checked as it is read, so that a newer format is refused by name and not by its first change.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl TryFrom<u32> for Version {
    type Error = Error;

    fn try_from(found: u32) -> Result<Self, Error> {
        match found {
            FORMAT_VERSION => Ok(Self(found)),
            _ => Err(Error::UnsupportedVersion { found, supported: FORMAT_VERSION }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved<'a> {
    format_version: Version,
    settings: Cow<'a, TrackerSettings>,
    clock: Clock,
    counts: Counts,
    settled: Cow<'a, Picture>,
    pending: Vec<Cow<'a, Entry>>,
}

impl Serialize for Tracker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = Saved {
            format_version: Version(FORMAT_VERSION),
            settings: Cow::Borrowed(&self.rules.settings),
            clock: self.clock,
            counts: self.counts,
            settled: Cow::Borrowed(&self.settled),
            pending: self.pending.values().flatten().map(Cow::Borrowed).collect(),
        };
        saved.serialize(serializer)
    }
}

impl TryFrom<Saved<'_>> for Tracker {
    type Error = Error;

    fn try_from(saved: Saved<'_>) -> Result<Self, Error> {
        let mut tracker = Self::new(saved.settings.into_owned())?;
        let Counts { accepted, late, invalid, early, over_limit } = saved.counts;
        let Picture { started, crowded_out, .. } = *saved.settled;
        for count in [accepted, late, invalid, early, over_limit, started, crowded_out] {
            check_within("a count", count as f64, 0.0..=1e18, "at most 1e18, so that it can grow")?;
        }
        saved.clock.check()?;
        saved.settled.check(&tracker.rules)?;
        for entry in saved.pending {
            entry.check(&tracker.rules)?;
            tracker.hold(entry.into_owned())?;
        }
        let settled = saved.settled.into_owned();
        Ok(Self { clock: saved.clock, counts: saved.counts, settled, ..tracker })
    }
}
