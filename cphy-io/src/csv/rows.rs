//! The rows that are kept. Their times and scales can be settled only once all are seen.

use std::collections::HashMap;

use cphy_core::{Geodetic, Sample};

use super::clock::Times;
use super::layout::Layout;
use crate::limits::{self, MAX_FLIGHTS};
use crate::recording::Recording;
use crate::{Error, Excerpt};

/// A value for each row, kept only where it changes.
pub(super) struct Spans<T>(Vec<(usize, T)>);

impl<T> Default for Spans<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + PartialEq> Spans<T> {
    /// Gives `row`, which is the next, its value.
    #[inline]
    pub fn push(&mut self, row: usize, value: T) {
        if self.last() != Some(value) {
            self.0.push((row, value));
        }
    }

    #[inline]
    pub fn last(&self) -> Option<T> {
        self.0.last().map(|span| span.1)
    }

    pub fn at(&self, row: usize) -> T {
        self.0[self.0.partition_point(|span| span.0 <= row) - 1].1
    }

    /// Each value with its rows, of which there are `count` in all.
    pub fn iter(&self, count: usize) -> impl Iterator<Item = (std::ops::Range<usize>, T)> + Clone {
        let ends = self.0.iter().skip(1).map(|span| span.0).chain([count]);
        self.0.iter().zip(ends).map(|(&(start, value), end)| (start..end, value))
    }
}

#[derive(Default)]
pub(super) struct Rows {
    /// Until the clock settles them, the times are as it was given them.
    pub samples: Vec<Sample>,
    /// A row's line less its index.
    pub skipped_lines: Spans<u64>,
    pub tracks: Spans<usize>,
    pub places: Vec<(usize, Geodetic)>,
    /// Empty without such a column.
    pub airborne: Vec<Option<bool>>,
    /// For each of the layout's channels, the cell of each row, or NaN.
    pub channels: Vec<Vec<f64>>,
}

impl Rows {
    pub fn line(&self, row: usize) -> u64 {
        row as u64 + self.skipped_lines.at(row)
    }

    /// Hands each row that has a time to its track's recording. The first track's samples stay
    /// where they are, so a file with one track copies none.
    pub fn deal(self, layout: &Layout, times: &Times, recordings: &mut [Recording]) {
        let Self { mut samples, tracks, places, airborne, channels, .. } = self;
        let channels = layout.channels.iter().zip(&channels);
        let channels: Vec<_> = channels
            .filter_map(|(column, values)| Some((column.channel, column.scale(values)?, values)))
            .collect();
        if let [only] = recordings {
            for (channel, ..) in &channels {
                only.notes.channels[*channel as usize].reserve(samples.len());
            }
        }
        let (mut places, mut staying) = (places.into_iter().peekable(), 0);
        for (rows, number) in tracks.iter(samples.len()) {
            let Recording { track, notes, .. } = &mut recordings[number];
            for row in rows {
                let (sample, place) = (samples[row], places.next_if(|place| place.0 == row));
                let time_s = sample.time_s;
                if time_s.is_nan() {
                    continue;
                }
                let index = track.announce(time_s, notes);
                if number == 0 {
                    samples[index] = sample;
                    staying += 1;
                } else {
                    track.samples.push(sample);
                }
                if let Some((_, place)) = place {
                    track.places.push((index, place));
                }
                notes.date(time_s, || times.instant(row, time_s));
                if let Some(&Some(state)) = airborne.get(row) {
                    notes.airborne.push((time_s, state));
                }
                for &(channel, (factor, offset), values) in &channels {
                    notes.record(channel, time_s, values[row] * factor + offset);
                }
            }
        }
        samples.truncate(staying);
        if 4 * staying < samples.capacity() {
            samples.shrink_to_fit();
        }
        if let Some(first) = recordings.first_mut() {
            first.track.samples = samples;
        }
    }
}

/// A recording for each value of the track column.
#[derive(Default)]
pub(super) struct Tracks {
    pub recordings: Vec<Recording>,
    indices: HashMap<Vec<u8>, usize>,
    /// The last name and its index, which saves hashing while rows of one track follow each other.
    last_name: Vec<u8>,
    last_index: Option<usize>,
}

impl Tracks {
    #[inline]
    pub fn index(&mut self, cell: &[u8]) -> Result<usize, Error> {
        // A spreadsheet may write the track 7 as 7.0.
        let name = cell.strip_suffix(b".0").unwrap_or(cell);
        match self.last_index {
            // A blank continues the track above it, as under a merged cell.
            Some(index) if name.is_empty() || self.last_name.iter().eq(name) => Ok(index),
            _ => self.look_up(name),
        }
    }

    fn look_up(&mut self, name: &[u8]) -> Result<usize, Error> {
        let index = self.indices.get(name).copied().unwrap_or(self.recordings.len());
        if index == self.recordings.len() {
            limits::check("flights", index + 1, MAX_FLIGHTS)?;
            self.indices.insert(name.to_vec(), index);
            let name = (!name.is_empty()).then(|| Excerpt::new(name).as_str().to_owned());
            self.recordings.push(Recording { name, ..Recording::default() });
        }
        name.clone_into(&mut self.last_name);
        self.last_index = Some(index);
        Ok(index)
    }
}
