use burn::tensor::{Tensor, activation};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use super::matrix::{load, store};

/// The slope of [`Activation::LeakyRelu`] below zero.
pub(super) const LEAK: f32 = 0.1;

/// The function that a layer applies to each of its outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activation {
    /// x.
    Linear,
    /// max(x, 0).
    Relu,
    /// max(x, x / 10).
    LeakyRelu,
    /// x / (1 + e⁻ˣ), also called SiLU.
    Swish,
    /// tanh x.
    Tanh,
}

impl Activation {
    pub(crate) fn composed(self, x: Tensor<3>) -> Tensor<3> {
        match self {
            Self::Linear => x,
            Self::Relu => activation::relu(x),
            Self::LeakyRelu => activation::leaky_relu(x, LEAK.into()),
            Self::Swish => activation::silu(x),
            Self::Tanh => x.tanh(),
        }
    }

    pub(super) fn apply(self, level: Level, values: &mut [f32]) {
        dispatch!(level, simd => self.apply_with(simd, values));
    }

    #[inline(always)]
    fn apply_with<S: Simd>(self, simd: S, values: &mut [f32]) {
        if self == Self::Linear {
            return;
        }
        for at in (0..values.len()).step_by(S::f32s::LEN) {
            store::<S>(self.value(simd, load(simd, values, at)), values, at);
        }
    }

    #[inline(always)]
    pub(super) fn value<S: Simd>(self, simd: S, x: S::f32s) -> S::f32s {
        match self {
            Self::Linear => x,
            // Written so that NaN passes through instead of becoming zero.
            Self::Relu => x.simd_lt(0.0).select(S::f32s::splat(simd, 0.0), x),
            Self::LeakyRelu => x.simd_lt(0.0).select(x * LEAK, x),
            Self::Swish => {
                let half = x * 0.5;
                half.mul_add(tanh(simd, half), half)
            }
            Self::Tanh => tanh(simd, x),
        }
    }

    /// Whether the slope follows from the output; otherwise it needs the input.
    pub(super) fn has_slope_in_output(self) -> bool {
        self != Self::Swish
    }

    /// Multiplies `gradient` by the slope, found from the `known` outputs or inputs.
    pub(super) fn pass_back(self, level: Level, gradient: &mut [f32], known: &[f32]) {
        dispatch!(level, simd => self.pass_back_with(simd, gradient, known));
    }

    #[inline(always)]
    fn pass_back_with<S: Simd>(self, simd: S, gradient: &mut [f32], known: &[f32]) {
        if self == Self::Linear {
            return;
        }
        for at in (0..gradient.len()).step_by(S::f32s::LEN) {
            let slope = self.slope(simd, load(simd, known, at));
            store::<S>(load(simd, gradient, at) * slope, gradient, at);
        }
    }

    /// The slope, from the output or the input as [`Self::has_slope_in_output`] says.
    #[inline(always)]
    pub(super) fn slope<S: Simd>(self, simd: S, known: S::f32s) -> S::f32s {
        let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        match self {
            Self::Linear => one,
            Self::Relu => known.simd_gt(zero).select(one, zero),
            Self::LeakyRelu => known.simd_gt(zero).select(one, one * LEAK),
            Self::Swish => {
                let gate = sigmoid(simd, known);
                gate * known.mul_add(one - gate, one)
            }
            Self::Tanh => one - known * known,
        }
    }
}

/// x P(x²) / Q(x²), a minimax fit on ±8.5, beyond which tanh is ±1 in `f32`.
#[inline(always)]
pub(super) fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    const P: [f32; 5] = [1.425_008_6e-8, 2.123_683_8e-5, 0.003_533_146_8, 0.134_125_02, 1.0];
    const Q: [f32; 5] = [8.137_174e-7, 3.347_437e-4, 0.026_019_39, 0.467_458_25, 1.0];
    let x = S::f32s::splat(simd, 8.5).min(S::f32s::splat(simd, -8.5).max(x));
    let square = x * x;
    let (mut p, mut q) = (S::f32s::splat(simd, P[0]), S::f32s::splat(simd, Q[0]));
    for power in 1..P.len() {
        p = p.mul_add(square, P[power]);
        q = q.mul_add(square, Q[power]);
    }
    x * p / q
}

#[inline(always)]
pub(super) fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    tanh(simd, x * 0.5).mul_add(0.5, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tanh_is_within_a_few_roundings_everywhere() {
        let inputs: Vec<f32> = (-16_000..16_000).map(|step| step as f32 / 800.0).collect();
        let mut outputs = inputs.clone();
        Activation::Tanh.apply(Level::new(), &mut outputs);
        for (x, y) in inputs.into_iter().zip(outputs) {
            assert!((f64::from(y) - f64::from(x).tanh()).abs() < 4e-7, "tanh {x} gave {y}");
        }
    }
}
