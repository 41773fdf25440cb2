//! Arithmetic on rows, whose length is known only at run time.

#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline]
pub(crate) fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

#[inline]
pub(crate) fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

/// Adds `factor` times `other` to `row`.
#[inline]
pub(crate) fn add_scaled(row: &mut [f64], factor: f64, other: &[f64]) {
    row.iter_mut().zip(other).for_each(|(value, other)| *value += factor * other);
}

/// Moves `row` a `fraction` of the way to `target`.
#[inline]
pub(crate) fn approach(row: &mut [f64], target: &[f64], fraction: f64) {
    row.iter_mut().zip(target).for_each(|(value, target)| *value += fraction * (target - *value));
}

/// The fraction of the way that a first-order lag moves in `elapsed_s`.
#[inline]
pub(crate) fn lag_fraction(elapsed_s: f64, time_constant_s: f64) -> f64 {
    -(-elapsed_s / time_constant_s).exp_m1()
}
