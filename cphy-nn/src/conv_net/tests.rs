//! The kernels against burn's own operations and their automatic gradients.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::*;
use crate::Activation;
use crate::layers::tests::levels;
use crate::weights::{for_each_parameter, map_parameters};

/// A network with every kind of node and every width of panel, and no round weights.
fn network(activation: Activation, device: &Device) -> ConvNet {
    let mut graph = Graph::new(activation);
    let fine = graph.halve(Graph::IMAGE, 16);
    let fine = graph.bottleneck(fine, true);
    let middle = graph.halve(fine, 112);
    let coarse = graph.halve(middle, 32);
    let pooled = graph.pool(coarse);
    let joined = graph.pointwise(&[pooled, fine, middle], 48);
    let joined = graph.bottleneck(joined, false);
    graph.output(joined, &[0.5; 5]);
    graph.output(pooled, &[-1.0; 18]);
    let init = &mut Init::new(7, &device.clone().autodiff());
    map_parameters(ConvNet::new(graph, init), |_, flat| {
        let noise = init.glorot([1, 1, flat.dims()[0]], 300, 300).val();
        flat + noise.flatten(0, 2).inner()
    })
}

fn noise(count: usize, [height, width]: [usize; 2]) -> Vec<u8> {
    let mut bytes = vec![0; count * height * width * 3];
    Xoshiro256PlusPlus::seed_from_u64(1).fill_bytes(&mut bytes);
    bytes
}

fn flat<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

/// The outputs, then each parameter's gradient of a function of them.
fn results(
    network: &ConvNet,
    images: Images,
    frozen: usize,
    level: Option<Level>,
) -> Vec<Vec<f32>> {
    let (outputs, _) = network.run(images, frozen, level);
    let loss = outputs[0].clone().sin().sum() + outputs[1].clone().sin().sum();
    let mut results: Vec<_> = outputs.into_iter().map(flat).collect();
    for_each_parameter(network, Some(&loss.backward()), |found| {
        results.extend(found.gradient.map(flat));
    });
    results
}

fn assert_close(found: &[Vec<f32>], expected: &[Vec<f32>]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found.len(), expected.len());
        let scale = expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() < 2e-4 * scale, "result {index}: {found} {expected}");
        }
    }
}

const CASES: [(Activation, usize, [usize; 2]); 3] = [
    (Activation::Swish, 11, [24, 56]),
    (Activation::LeakyRelu, 2, [16, 8]),
    (Activation::Tanh, 1, [64, 40]),
];

#[test]
fn values_and_gradients_match() {
    for (activation, count, size) in CASES {
        let network = network(activation, &Device::flex());
        let images = Images { bytes: &noise(count, size), size };
        for frozen in [0, 3] {
            let expected = results(&network, images, frozen, None);
            assert_eq!(expected.len(), 2 + 2 * (network.graph.layers() - frozen));
            for level in levels() {
                assert_close(&results(&network, images, frozen, Some(level)), &expected);
            }
        }
    }
}

#[test]
fn a_network_calibrated_on_a_batch_folds_to_its_training_pass() {
    for (activation, count, size) in CASES {
        let network = network(activation, &Device::flex());
        let images = Images { bytes: &noise(count, size), size };
        let expected: Vec<_> = network.run(images, 0, None).0.into_iter().map(flat).collect();
        let network = network.valid().calibrated([images, images]);
        for level in levels() {
            let folded = FoldedNet::at_level(&network, Precision::Full, level);
            // The second call finds the first one's values in its memory.
            folded.forward(Images { bytes: &noise(1, [72, 64]), size: [72, 64] });
            assert_close(&folded.forward(images), &expected);
        }
    }
}

#[test]
fn the_fastest_precision_stays_within_the_rounding_of_bfloat16() {
    for (activation, count, size) in CASES {
        let images = Images { bytes: &noise(count, size), size };
        let network = network(activation, &Device::flex()).valid().calibrated([images]);
        let [fastest, full] = [Precision::Fastest, Precision::Full]
            .map(|precision| FoldedNet::new(&network, precision).forward(images).concat());
        let length = |values: &mut dyn Iterator<Item = f32>| values.fold(0.0, f32::hypot);
        let error = length(&mut fastest.iter().zip(&full).map(|(a, b)| a - b));
        // Each of nine layers rounds its weights and its map by up to 2⁻⁹.
        assert!(error < 18.0 / 512.0 * length(&mut full.into_iter()), "{activation:?}: {error}");
    }
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
#[test]
#[ignore = "needs a GPU"]
fn gpu_values_and_gradients_match_the_cpu() {
    for device in crate::layers::tests::gpus() {
        for (activation, count, size) in CASES {
            let images = Images { bytes: &noise(count, size), size };
            let on = |device| results(&network(activation, device), images, 0, Some(Level::new()));
            assert_close(&on(&device), &on(&Device::flex()));
        }
    }
}
