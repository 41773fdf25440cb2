//! Why a track got its label.

mod altered;
mod shapley;

use std::collections::BTreeMap;
use std::fmt;

use cphy_core::{History, Intent, Trajectory};
use serde::{Deserialize, Serialize};

use self::altered::Alterable;
use crate::analysis::{check_duration, deciding_step, too_short};
use crate::inputs::Seen;
use crate::preprocessing::inference;
use crate::{Cue, Error, Inputs, IntentModel};

/// A long flight's windows are thinned to this many.
const MOST_WINDOWS: usize = 120;

/// How finely [`IntentModel::explain`] works. Its cost grows with `spans` × `orders`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentExplanationSettings {
    /// Into about how many spans of time the track is cut, from 1 to 256. Default 24.
    pub spans: usize,
    /// In how many random orders the motions are put back, from 1 to 10,000; each is also run
    /// backwards. An effect's sampling error falls as the square root of this. Default 64.
    pub orders: usize,
    /// Fixes the orders. Default 0.
    pub seed: u64,
}

impl Default for IntentExplanationSettings {
    fn default() -> Self {
        Self { spans: 24, orders: 64, seed: 0 }
    }
}

/// One of the three ways in which a flight can depart from a *plain* one: straight, level and at
/// its own cruising speed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MotionChannel {
    /// Stopping, slowing or speeding up. It includes the sensor's horizontal noise.
    Speed,
    /// Changing course.
    Turn,
    /// Rising or sinking.
    Climb,
}

impl MotionChannel {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Speed, Self::Turn, Self::Climb];
}

impl fmt::Display for MotionChannel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Speed => "speed",
            Self::Turn => "turn",
            Self::Climb => "climb",
        })
    }
}

/// What the motion in one channel, over some seconds, did for a label.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MotionEffect {
    /// Seconds from the track's first sample to the start of the span.
    pub start_s: f64,
    /// The same to its end.
    pub end_s: f64,
    /// The channel.
    pub channel: MotionChannel,
    /// Its Shapley value: the mean gain in [`support`](IntentExplanation::support) when this motion
    /// is put back into the plain flight, over the orders in which all can be put back.
    pub effect: f64,
}

/// What one group of the network's inputs did for a label.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CueEffect {
    /// What the inputs describe.
    pub cue: Cue,
    /// How much they raised the label's log-odds against the other classes, from those of the mean
    /// training example: by Deep SHAP, or by expected gradients for a network with an encoder.
    pub log_odds: f64,
}

/// Which seconds, channels and cues spoke for a label, or against it.
///
/// It tells what the model relied on, which is no proof that the model is right. It displays as a
/// few lines, with the effects in percentage points.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IntentExplanation {
    /// The label that is explained.
    pub label: String,
    /// Its probability. For `unknown` it is n / (1 + n) of the novelty n, which passes 0.5 where
    /// the track counts as novel.
    pub support: f64,
    /// The same for the plain flight. If it is near `support`, as on a transit, then no motion was
    /// needed for the label, and only the cues tell more.
    pub plain_support: f64,
    /// In order of time and channel. The effects sum to `support − plain_support`.
    pub motions: Vec<MotionEffect>,
    /// The sum of the effects in each channel.
    pub channels: BTreeMap<MotionChannel, f64>,
    /// The one that speaks most for the label first. Empty for `unknown`, unless novelty is by
    /// [contrast](crate::NoveltyScore::Contrast).
    pub cues: Vec<CueEffect>,
}

impl IntentExplanation {
    /// The motions, the one that speaks most for the label first.
    pub fn ranked_motions(&self) -> Vec<MotionEffect> {
        let mut ranked = self.motions.clone();
        ranked.sort_by(|a, b| b.effect.total_cmp(&a.effect));
        ranked
    }
}

impl fmt::Display for IntentExplanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let points = |share: f64| (100.0 * share).round() as i64;
        let (support, plain) = (points(self.support), points(self.plain_support));
        let label = self.label.escape_debug();
        write!(
            formatter,
            "why {label}: {support}%, and {plain}% if flown straight, level and steadily"
        )?;
        let channels = self.channels.iter().map(|(name, &sum)| format!("{name} {:+}", points(sum)));
        write!(formatter, "\n  points by channel: {}", Vec::from_iter(channels).join(", "))?;
        for MotionEffect { start_s, end_s, channel, effect } in
            self.ranked_motions().iter().take(SHOWN)
        {
            if points(*effect) > 0 {
                write!(
                    formatter,
                    "\n  {start_s:.0} to {end_s:.0} s: {channel} {:+}",
                    points(*effect)
                )?;
            }
        }
        let cues = self.cues.iter().take(SHOWN).filter(|cue| cue.log_odds >= 0.05);
        let cues = Vec::from_iter(cues.map(|cue| format!("{} {:+.1}", cue.cue, cue.log_odds)));
        if !cues.is_empty() {
            write!(formatter, "\n  log-odds by cue: {}", cues.join(", "))?;
        }
        Ok(())
    }
}

impl IntentModel {
    /// Why `flight` does or does not get the [verdict](Self::verdict) `label`, which is a class or
    /// `unknown`.
    ///
    /// For a model of whole tracks this explains the step that gives the verdict. For one of
    /// windows it is the mean over windows that follow one another, at most 120 of them.
    ///
    /// ```
    /// use cphy_core::{Sample, Trajectory};
    /// use cphy_intent::{IntentModel, MotionChannel};
    ///
    /// let orbit = (0..180).map(f64::from).map(|time_s| {
    ///     let (north, east) = (time_s / 15.0).sin_cos();
    ///     Sample::new(time_s, [120.0 * east, 120.0 * north, 50.0])
    /// });
    /// let orbit = Trajectory::new(orbit.collect())?;
    /// let why = IntentModel::embedded().explain(&orbit, "perimeter", &Default::default())?;
    /// assert!(why.channels[&MotionChannel::Turn] > 0.5);
    /// assert_eq!(why.channels[&MotionChannel::Climb], 0.0);
    /// # Ok::<(), cphy_intent::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::UnknownClass`], [`Error::Invalid`] for a bad setting, and those of
    /// [`analyze`](Self::analyze).
    pub fn explain(
        &self,
        flight: &Trajectory,
        label: &str,
        settings: &IntentExplanationSettings,
    ) -> Result<IntentExplanation, Error> {
        check_duration(flight)?;
        let ages_s = self.telling_ages_s(flight);
        let is_wanted = |second: u64| ages_s.binary_search(&second).is_ok();
        let tracks = Vec::from_iter(History::replay(flight, is_wanted));
        let seen = Vec::from_iter(tracks.iter().filter_map(|track| self.inputs().sees(track)));
        if seen.is_empty() {
            return Err(too_short(flight, self.inputs().seconds_needed() - 1));
        }
        self.explain_mean(&seen, label, settings)
    }

    /// The same for what a live track seems to be doing now.
    ///
    /// # Errors
    /// As for [`explain`](Self::explain).
    pub fn explain_track(
        &self,
        track: &History,
        label: &str,
        settings: &IntentExplanationSettings,
    ) -> Result<IntentExplanation, Error> {
        let seen = self.inputs().sees(track).ok_or(Error::TooShort {
            needed_s: self.inputs().seconds_needed() - 1,
            found_s: track.recent().len().saturating_sub(1) as f64,
        })?;
        self.explain_mean(&[seen], label, settings)
    }

    /// The ages of the steps that stand for the verdict, in order.
    fn telling_ages_s(&self, flight: &Trajectory) -> Vec<u64> {
        let tracks = History::replay(flight, |_| true);
        let judged = tracks.filter_map(|track| Some(self.inputs().sees(&track)?.age_s as u64));
        let mut ages_s = Vec::from_iter(judged);
        let Inputs::Window { seconds, .. } = self.inputs() else {
            let deciding = deciding_step(flight, ages_s.iter().map(|&age_s| age_s as f64));
            return Vec::from_iter(ages_s.get(deciding).copied());
        };
        ages_s.dedup_by(|later, kept| *later - *kept < seconds as u64 - 1);
        let stride = ages_s.len().div_ceil(MOST_WINDOWS).max(1);
        ages_s.into_iter().step_by(stride).collect()
    }

    fn explain_mean(
        &self,
        tracks: &[Seen],
        label: &str,
        settings: &IntentExplanationSettings,
    ) -> Result<IntentExplanation, Error> {
        let IntentExplanationSettings { spans, orders, seed } = *settings;
        let check = cphy_core::Error::check;
        check("spans", spans as f64, (1..=256).contains(&spans), "from 1 to 256")?;
        check("orders", orders as f64, (1..=10_000).contains(&orders), "from 1 to 10,000")?;
        let class = self.classes().iter().position(|class| **class == *label);
        if class.is_none() && label != Intent::UNKNOWN {
            return Err(Error::UnknownClass { name: label.to_owned() });
        }

        let share = 1.0 / tracks.len() as f64;
        let (mut support, mut plain_support, mut motions) = (0.0, 0.0, Vec::new());
        for &seen in tracks {
            let track = Alterable::new(seen, spans.div_ceil(tracks.len()));
            let supports = |kept: &[Vec<bool>]| self.supports(&track, kept, class);
            let game = shapley::sample(track.motions().count(), orders, seed, supports)?;
            support += share * game.with_all;
            plain_support += share * game.with_none;
            motions.extend(track.motions().zip(game.values).map(
                |(([start_s, end_s], channel), value)| MotionEffect {
                    start_s,
                    end_s,
                    channel,
                    effect: share * value,
                },
            ));
        }
        let mut channels = BTreeMap::new();
        for motion in &motions {
            *channels.entry(motion.channel).or_default() += motion.effect;
        }
        let (label, cues) = (label.to_owned(), self.mean_cues(tracks, class)?);
        Ok(IntentExplanation { label, support, plain_support, motions, channels, cues })
    }

    /// The support for `class`, or for unknown, with each of the sets of motions that are `kept`.
    fn supports(
        &self,
        track: &Alterable,
        kept: &[Vec<bool>],
        class: Option<usize>,
    ) -> Result<Vec<f64>, Error> {
        let features = Vec::from_iter(kept.iter().map(|kept| track.read(self.inputs(), kept)));
        let pass = &mut inference();
        let batch = self.classifier.preprocessing.batch(features.iter(), pass);
        let support = |intent: Intent| match class {
            Some(class) => intent.probabilities[class].1,
            None => intent.novelty / (1.0 + intent.novelty),
        };
        Ok(self.classifier.intents(&batch, pass)?.into_iter().map(support).collect())
    }

    fn mean_cues(&self, tracks: &[Seen], class: Option<usize>) -> Result<Vec<CueEffect>, Error> {
        let mut sums = BTreeMap::<Cue, f64>::new();
        for &seen in tracks {
            let parts = self.classifier.attribute(&self.inputs().read_seen(seen), class)?;
            for (cue, part) in self.inputs().cues().into_iter().zip(parts) {
                *sums.entry(cue).or_default() += f64::from(part) / tracks.len() as f64;
            }
        }
        let mut cues =
            Vec::from_iter(sums.into_iter().map(|(cue, log_odds)| CueEffect { cue, log_odds }));
        cues.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        Ok(cues)
    }
}
