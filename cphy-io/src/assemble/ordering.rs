//! Tells a clock that restarts from samples that are merely out of order.

use cphy_core::Sample;

/// Removes samples whose neighbours agree with each other on a quite different time. One damaged
/// time would otherwise stretch a flight over years. Returns for each the number kept before it.
pub(super) fn drop_strays(samples: &mut Vec<Sample>) -> Vec<usize> {
    const FAR_S: f64 = 3600.0;
    let any_far = samples.windows(2).any(|pair| (pair[1].time_s - pair[0].time_s).abs() > FAR_S);
    if !any_far || samples.len() < 4 || is_shuffled(samples) {
        return Vec::new();
    }
    let times: Vec<f64> = samples.iter().map(|sample| sample.time_s).collect();
    let is_stray = |index: usize| {
        // The first and last samples are judged by their two nearest.
        let (a, b) = match index {
            0 => (times[1], times[2]),
            _ if index + 1 == times.len() => (times[index - 2], times[index - 1]),
            _ => (times[index - 1], times[index + 1]),
        };
        let distance_s = (times[index] - a).abs().min((times[index] - b).abs());
        distance_s > FAR_S.max(100.0 * (b - a).abs())
    };
    let mut strays = (0..times.len()).map(is_stray);
    samples.retain(|_| strays.next() == Some(false));
    let strays = (0..times.len()).filter(|&index| is_stray(index)).enumerate();
    strays.map(|(dropped, index)| index - dropped).collect()
}

/// Whether time steps back so often that the file is newest first, or sorted by something else.
fn is_shuffled(samples: &[Sample]) -> bool {
    steps_back(samples) * 3 > samples.len()
}

pub(super) fn steps_back(samples: &[Sample]) -> usize {
    samples.windows(2).filter(|pair| pair[1].time_s < pair[0].time_s).count()
}

/// The index of the first sample of each run of the clock.
pub(super) fn run_starts(samples: &[Sample]) -> Vec<usize> {
    let mut starts = vec![0];
    if is_shuffled(samples) {
        return starts;
    }
    for index in 1..samples.len() {
        if samples[index].time_s < samples[index - 1].time_s
            && restarts(&samples[starts[starts.len() - 1]..index], &samples[index..])
        {
            starts.push(index);
        }
    }
    starts
}

/// Whether the clock, which steps back between `before` and `after`, goes on from there over
/// times that it has told already.
fn restarts(before: &[Sample], after: &[Sample]) -> bool {
    const JITTER_S: f64 = 1.0;
    let ([first, .., second_last, last] | [first @ second_last, last]) = before else {
        return false;
    };
    let [resumed, following, ..] = after else {
        return false;
    };
    let one_row_early = resumed.time_s > second_last.time_s;
    let one_row_late = following.time_s > last.time_s || following.time_s < resumed.time_s;
    if one_row_early || one_row_late {
        return false;
    }
    if resumed.time_s <= first.time_s {
        return true;
    }
    let met = before.get(before.partition_point(|sample| sample.time_s < resumed.time_s));
    let fills_hole = met.is_none_or(|met| met.time_s > following.time_s);
    let is_copy = met == Some(resumed);
    !fills_hole && !is_copy && last.time_s - resumed.time_s > JITTER_S
}
