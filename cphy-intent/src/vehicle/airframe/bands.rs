//! A weighted distribution as its means within bands. Unlike quantiles, they move smoothly with
//! the data.

/// The shares of the weight between which the bands lie.
const EDGES: [f64; 6] = [0.0, 0.08, 0.35, 0.65, 0.92, 1.0];
pub(super) const BANDS: usize = EDGES.len() - 1;
const MOST_BINS: usize = 1024;

/// Finite values in bins of equal width. Only the bins in which two bands meet need sorting.
pub(super) struct Distribution {
    values: Vec<f64>,
    /// The bin of each value.
    bins: Vec<u16>,
    bin_count: usize,
}

impl Distribution {
    pub fn of(values: Vec<f64>) -> Self {
        let widen = |[low, high]: [f64; 2], &value: &f64| [value.min(low), value.max(high)];
        let [low, high] = values.iter().fold([f64::MAX, f64::MIN], widen);
        let bin_count = (values.len() / 4).clamp(1, MOST_BINS);
        let scale = (bin_count - 1) as f64 / (high - low + 1e-9);
        Self {
            bins: values.iter().map(|value| ((value - low) * scale) as u16).collect(),
            values,
            bin_count,
        }
    }

    /// `weights` has one above zero for each value.
    pub fn band_means(&self, weights: &[f64]) -> [f64; BANDS] {
        let members =
            || self.bins.iter().map(|&bin| usize::from(bin)).zip(self.values.iter().zip(weights));
        let mut sums = vec![[0.0; 2]; self.bin_count];
        for (bin, (value, weight)) in members() {
            sums[bin] = [sums[bin][0] + value * weight, sums[bin][1] + weight];
        }
        let total: f64 = weights.iter().sum();
        // A bin that lies within one band stands in for its members, as their mean.
        let (mut parts, mut is_split, mut below) = (Vec::new(), vec![false; self.bin_count], 0.0);
        for (bin, [sum, weight]) in sums.into_iter().enumerate().filter(|(_, sums)| sums[1] > 0.0) {
            let shares = below..below + weight / total;
            is_split[bin] = EDGES[1..BANDS].iter().any(|edge| shares.contains(edge));
            parts.extend((!is_split[bin]).then_some((sum / weight, weight)));
            below = shares.end;
        }
        let whole = parts.len();
        parts.extend(
            members()
                .filter(|(bin, _)| is_split[*bin])
                .map(|(_, (&value, &weight))| (value, weight)),
        );
        parts[whole..].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        // This sort only merges the two sorted runs.
        parts.sort_by(|a, b| a.0.total_cmp(&b.0));
        sorted_band_means(&parts, total)
    }
}

fn sorted_band_means(weighted: &[(f64, f64)], total: f64) -> [f64; BANDS] {
    let (mut sums, mut band, mut below) = ([0.0; BANDS], 0, 0.0_f64);
    for &(value, weight) in weighted {
        let above = below + weight / total;
        while band < BANDS {
            sums[band] += value * (above.min(EDGES[band + 1]) - below.max(EDGES[band]));
            if above <= EDGES[band + 1] {
                break;
            }
            band += 1;
        }
        below = above;
    }
    std::array::from_fn(|band| sums[band] / (EDGES[band + 1] - EDGES[band]))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn bands_split_a_value_that_straddles_them() {
        let means = Distribution::of(vec![4.0, 2.0]).band_means(&[1.0, 1.0]);
        assert_relative_eq!(means[..], [2.0, 2.0, 3.0, 4.0, 4.0][..], epsilon = 1e-12);
    }

    #[test]
    fn many_values_give_the_integrals_of_their_quantile_function() {
        // Weighted by itself, a uniform value has the quantile √p, whose integral is 2/3 p^1.5.
        let values =
            Vec::from_iter((0..10_000).map(|k| (f64::from(k * 7919 % 10_000) + 0.5) / 1e4));
        let means = Distribution::of(values.clone()).band_means(&values);
        for (mean, &[low, high]) in means.into_iter().zip(EDGES.array_windows()) {
            let expected = (high.powf(1.5) - low.powf(1.5)) / (1.5 * (high - low));
            assert_relative_eq!(mean, expected, epsilon = 1e-7);
        }
    }
}
