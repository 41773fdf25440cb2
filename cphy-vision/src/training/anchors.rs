use crate::architecture::ANCHORS;

/// Anchors for `heads` heads, smallest first: k-means on the logarithms of the boxes' `sizes`, of
/// which there is at least one.
pub(super) fn fit(sizes: impl Iterator<Item = [f64; 2]>, heads: usize) -> Vec<[[f64; 2]; ANCHORS]> {
    let by_area = |a: &[f64; 2], b: &[f64; 2]| (a[0] + a[1]).total_cmp(&(b[0] + b[1]));
    let mut points: Vec<[f64; 2]> = sizes.map(|size| size.map(f64::ln)).collect();
    points.sort_by(by_area);
    let count = heads * ANCHORS;
    let quantile = |index: usize| points[(2 * index + 1) * points.len() / (2 * count)];
    let mut centres: Vec<[f64; 2]> = (0..count).map(quantile).collect();
    for _ in 0..50 {
        let mut sums = vec![([0.0; 2], 0.0); count];
        for &[x, y] in &points {
            let distance =
                |at: &usize| (centres[*at][0] - x).powi(2) + (centres[*at][1] - y).powi(2);
            let nearest = (0..count).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let (sum, members) = &mut sums[nearest.unwrap_or(0)];
            (*sum, *members) = ([sum[0] + x, sum[1] + y], *members + 1.0);
        }
        for (centre, (sum, members)) in centres.iter_mut().zip(sums).filter(|pair| pair.1.1 > 0.0) {
            *centre = sum.map(|sum| sum / members);
        }
    }
    centres.sort_by(by_area);
    centres.as_chunks().0.iter().map(|head| head.map(|centre| centre.map(f64::exp))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn anchors_are_the_geometric_means_of_separate_clusters() {
        let clusters = [[8.0, 4.0], [20.0, 30.0], [90.0, 60.0]];
        let sizes =
            clusters.iter().flat_map(|size| [0.8, 1.25].map(|by| size.map(|side| side * by)));
        let found = super::fit(sizes, 1);
        for (found, expected) in found[0].as_flattened().iter().zip(clusters.as_flattened()) {
            assert!((found - expected).abs() < 1e-9);
        }
    }
}
