//! Each kernel's values and gradients against burn's own operations and their automatic
//! gradients, at every instruction set that this processor has.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fearless_simd::{Level, Simd};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::kernels::{Activation, Cell};
use crate::weights::{for_each_parameter, map_parameters};

pub(crate) fn levels() -> Vec<Level> {
    let mut levels = vec![Level::new(), Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Simd::level));
    levels
}

fn init() -> Init {
    Init::new(7, &Device::flex().autodiff())
}

fn noise(shape: [usize; 3]) -> Tensor<3> {
    init().glorot(shape, 3, 3).val().detach()
}

/// The output, then the gradients of a random projection of it: the input's and each parameter's.
fn results<M: Module>(
    layer: &M,
    shape: [usize; 3],
    forward: impl Fn(&M, Tensor<3>) -> Tensor<3>,
) -> Vec<Vec<f32>> {
    let noise = |shape| noise(shape).to_device(&layer.devices()[0]).detach();
    // Biases start at round values, which would hide a misplaced one.
    let layer = map_parameters(layer.clone(), |_, flat| {
        flat.clone() + noise([1, 1, flat.dims()[0]]).flatten(0, 2).inner() * 0.1
    });
    let x = noise(shape).require_grad();
    let output = forward(&layer, x.clone());
    let gradients = (output.clone() * noise(output.dims())).sum().backward();
    let mut results = vec![output.flatten(0, 2), x.grad(&gradients).unwrap().flatten(0, 2)];
    for_each_parameter(&layer, Some(&gradients), |found| results.extend(found.gradient));
    results.into_iter().map(|flat: Tensor<1>| flat.try_into_vec_as().unwrap()).collect()
}

fn assert_close(found: &[Vec<f32>], expected: &[Vec<f32>]) {
    assert_within(2e-5, found, expected);
}

fn assert_within(tolerance: f32, found: &[Vec<f32>], expected: &[Vec<f32>]) {
    assert_eq!((found.len(), expected.len()), (4, 4));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found.len(), expected.len());
        let scale = expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                (found - expected).abs() < tolerance * scale,
                "result {index}: {found} {expected}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn convolutions_match(
        shape in [1..20_usize, 1..14, 1..20],
        outputs in prop_oneof![1..100_usize, Just(32)],
        (kernel, stride) in prop_oneof![(1..13_usize, 1..4_usize), Just((1, 1))],
        activation in prop::sample::select(
            &[Activation::Linear, Activation::Relu, Activation::Swish, Activation::Tanh]
        ),
    ) {
        let layer = Conv1d::new([shape[2], outputs], kernel, stride, activation, &mut init());
        let expected = results(&layer, shape, Conv1d::composed);
        for level in levels() {
            assert_close(&results(&layer, shape, |l, x| l.fused(level, &x).unwrap()), &expected);
        }
    }

    #[test]
    fn fixed_weights_pass_back_the_same_gradient(
        shape in [1..5_usize, 1..7, 1..40],
        outputs in 1..40_usize,
        activation in prop::sample::select(&[Activation::Relu, Activation::Swish]),
    ) {
        let layer = Conv1d::new([shape[2], outputs], 1, 1, activation, &mut init());
        let mut expected = results(&layer, shape, Conv1d::composed);
        let mut found = results(&layer, shape, |layer, x| layer.valid().forward(x));
        found.resize(4, Vec::new());
        expected[2..].fill(Vec::new());
        assert_close(&found, &expected);
    }

    #[test]
    fn image_convolutions_match(
        [batch, height, width, inputs] in [1..4_usize, 1..9, 1..9, 1..6],
        [outputs, kernel, stride] in [1..20_usize, 1..6, 1..4],
    ) {
        let (size, activation) = ([height, width], Activation::Tanh);
        let layer = Conv2d::new(size, [inputs, outputs], kernel, stride, activation, &mut init());
        let shape = [batch, height * width, inputs];
        let expected = results(&layer, shape, |layer, x| {
            let x = x.reshape([batch, height, width, inputs]).permute([0, 3, 1, 2]);
            let (before, after) = ((kernel - 1) / 2, kernel / 2);
            let windows = x.pad((before, after, before, after), 0.0);
            let windows = windows.unfold::<5, _>(2, kernel, stride).unfold::<6, _>(3, kernel, stride);
            let windows = windows.permute([0, 2, 3, 4, 5, 1]);
            layer.filter.forward(windows.reshape([batch as i32, -1, (kernel * kernel * inputs) as i32]))
        });
        assert_close(&results(&layer, shape, Conv2d::forward), &expected);
        let composed = |layer: &Conv2d, x| layer.filter.forward(image::selected(x, layer.windows));
        assert_close(&results(&layer, shape, composed), &expected);
    }

    #[test]
    fn recurrent_layers_match(
        shape in [1..20_usize, 1..7, 1..35],
        units in 1..37_usize,
        cell in prop::sample::select(&[Cell::Lstm, Cell::Gru]),
        directions in prop::sample::select(&[Directions::Forward, Directions::Both]),
    ) {
        let layer = Recurrent::new(cell, [shape[2], units], directions, &mut init());
        let expected = results(&layer, shape, Recurrent::composed);
        for level in levels() {
            assert_close(&results(&layer, shape, |l, x| l.fused(level, &x).unwrap()), &expected);
        }
    }

    #[test]
    fn attention_matches(shape in [1..9_usize, 1..17, 1..45]) {
        let layer = AttentionPool::new(shape[2], &mut init());
        let expected = results(&layer, shape, AttentionPool::all_composed);
        assert_close(&results(&layer, shape, AttentionPool::forward), &expected);
    }
}

#[test]
fn a_strided_view_gives_the_same_result_without_gradients() {
    let layer = Recurrent::new(Cell::Lstm, [5, 3], Directions::Both, &mut init()).valid();
    let view = noise([4, 5, 9]).inner().swap_dims(1, 2).narrow(0, 1, 2);
    let difference = layer.forward(view.clone()) - layer.composed(view);
    assert!(difference.abs().max().into_scalar::<f32>() < 1e-5);
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub(crate) fn gpus() -> Vec<Device> {
    vec![
        #[cfg(feature = "cuda")]
        Device::cuda(0),
        #[cfg(feature = "wgpu")]
        Device::wgpu(Default::default()),
    ]
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
#[test]
#[ignore = "needs a GPU"]
fn gpu_layers_match_the_cpu_kernels() {
    fn check<M: Module>(new: impl Fn(&mut Init) -> M, forward: fn(&M, Tensor<3>) -> Tensor<3>) {
        let on = |device: Device| {
            results(&new(&mut Init::new(7, &device.autodiff())), [3, 6, 5], forward)
        };
        // burn multiplies matrices on tensor cores, which keep ten bits of each factor.
        gpus().into_iter().for_each(|gpu| assert_within(2e-3, &on(gpu), &on(Device::flex())));
    }
    check(|init| Conv1d::new([5, 7], 4, 2, Activation::Swish, init), Conv1d::forward);
    check(|init| Conv2d::new([2, 3], [5, 7], 3, 2, Activation::Relu, init), Conv2d::forward);
    check(|init| AttentionPool::new(5, init), AttentionPool::forward);
    for cell in [Cell::Lstm, Cell::Gru] {
        check(|init| Recurrent::new(cell, [5, 3], Directions::Both, init), Recurrent::forward);
    }
}
