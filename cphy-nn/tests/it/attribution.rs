mod shap;

use std::cmp::Ordering;

use cphy_nn::burn::tensor::{Device, Tensor, TensorData};
use cphy_nn::{
    Activation, AttentionPool, Attribution, Cell, Conv1d, ConvNet, DeepShap, Dense, Directions,
    Error, ExpectedGradientsSettings, Graph, Images, Init, Layer, Pass, Recurrent,
    expected_gradients, saliency,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

fn init() -> Init {
    Init::new(3, &Device::flex())
}

fn noise(seed: u64, examples: usize, len: usize) -> Vec<Vec<f32>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..examples).map(|_| (0..len).map(|_| random.random_range(-2.0..2.0)).collect()).collect()
}

fn mean_score(function: impl Fn(Tensor<2>) -> Tensor<1>, rows: &[Vec<f32>]) -> f64 {
    let data = TensorData::new(rows.concat(), [rows.len(), rows[0].len()]);
    function(Tensor::from_data(data, &Device::flex())).mean().into_scalar()
}

fn dense_stack(activation: Activation) -> [Dense; 3] {
    let init = &mut init();
    [([30, 21], activation), ([21, 16], activation), ([16, 3], Activation::Linear)]
        .map(|(sizes, activation)| Dense::new(sizes, activation, init))
}

/// The last output of `layers`.
fn score(layers: &[Dense]) -> impl Fn(Tensor<2>) -> Tensor<1> {
    move |x| {
        let outputs = layers.iter().fold(x.unsqueeze_dim(1), |x, layer| layer.forward(x));
        outputs.narrow(2, 2, 1).flatten(0, 2)
    }
}

fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (place, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() < tolerance, "at {place}: {found}, not {expected}");
    }
}

#[test]
fn deep_shap_sums_to_the_difference_from_the_background() {
    use Activation::*;
    for activation in [Linear, Relu, LeakyRelu, Swish, Tanh] {
        let (layers, background, input) =
            (dense_stack(activation), noise(0, 19, 30), noise(1, 1, 30));
        let parts = DeepShap::new(&layers, &background).unwrap().explain(&input[0], 2).unwrap();
        let [output, baseline] = [&input, &background].map(|rows| mean_score(score(&layers), rows));
        assert!((parts.output - output).abs() + (parts.baseline.unwrap() - baseline).abs() < 1e-5);
        assert!((parts.total() - (output - baseline)).abs() < 1e-5, "{activation:?}");
    }
}

#[test]
fn with_one_hidden_layer_deep_shap_is_the_limit_of_expected_gradients() {
    // Along a straight path each hidden sum moves linearly, so its mean tangent is its chord.
    for (kernel, stride) in [(1, 1), (4, 2), (3, 3), (12, 2)] {
        let init = &mut init();
        let hidden = Conv1d::new([3, 5], kernel, stride, Activation::Swish, init);
        let output = Dense::new([5 * 7_usize.div_ceil(stride), 1], Activation::Linear, init);
        let function = |x: Tensor<2>| {
            let steps = hidden.forward(x.reshape([0, 7, 3]));
            output.forward(steps.reshape([0, 1, -1])).flatten(0, 2)
        };
        let (background, input) = (noise(0, 3, 21), &noise(1, 1, 21)[0]);
        let explainer = DeepShap::new([Layer::Conv1d(&hidden), Layer::Dense(&output)], &background);
        let exact = explainer.unwrap().explain(input, 0).unwrap();
        let settings = ExpectedGradientsSettings { samples: 3000, batch_size: 700, seed: 0 };
        let sampled = expected_gradients(function, input, &background, &Device::flex(), &settings);
        assert_close(&sampled.unwrap().values, &exact.values, 1e-3);
    }
}

#[test]
fn gradients_reach_the_input_through_every_fused_layer() {
    let init = &mut init();
    let convolution = Conv1d::new([3, 8], 4, 2, Activation::Swish, init);
    let lstm = Recurrent::new(Cell::Lstm, [8, 4], Directions::Both, init);
    let gru = Recurrent::new(Cell::Gru, [8, 6], Directions::Forward, init);
    let (attention, output) =
        (AttentionPool::new(6, init), Dense::new([6, 1], Activation::Linear, init));
    let function = |x: Tensor<2>| {
        let steps = gru.forward(lstm.forward(convolution.forward(x.reshape([0, 6, 3]))));
        output.forward(attention.forward(steps)).flatten(0, 2) * 20.0
    };
    let input = &noise(1, 1, 18)[0];
    let difference = |place: usize| {
        let [up, down] = [0.01, -0.01].map(|step| {
            let mut moved = input.clone();
            moved[place] += step;
            mean_score(function, &[moved])
        });
        ((up - down) / 0.02) as f32
    };
    let slopes = saliency(function, input, &Device::flex()).unwrap();
    assert!(slopes.absolute().iter().any(|&slope| slope > 0.05));
    assert_close(&slopes.values, &(0..18).map(difference).collect::<Vec<_>>(), 5e-4);

    let settings = ExpectedGradientsSettings { samples: 1000, ..Default::default() };
    let parts =
        expected_gradients(function, input, &noise(0, 4, 18), &Device::flex(), &settings).unwrap();
    assert!((parts.total() - (parts.output - parts.baseline.unwrap())).abs() < 0.01);
}

#[test]
fn a_trained_image_network_passes_back_the_gradient_of_its_inference() {
    let mut graph = Graph::new(Activation::Swish);
    let fine = graph.halve(Graph::IMAGE, 16);
    let coarse = graph.halve(fine, 16);
    let coarse = graph.bottleneck(coarse, true);
    let pooled = graph.pool(coarse);
    let joined = graph.pointwise(&[pooled, coarse, fine], 16);
    graph.output(joined, &[0.5, -0.5]);
    let pixels: Vec<f32> =
        noise(0, 1, 288)[0].iter().map(|value| (128.0 + 60.0 * value).round()).collect();
    let bytes: Vec<u8> = pixels.iter().map(|&value| value as u8).collect();
    let images = Images { bytes: &bytes, size: [8, 12] };
    let (network, device) = (ConvNet::new(graph, &mut init()).calibrated([images]), Device::flex());

    let outputs = network.differentiable(images.size);
    let function =
        |x: Tensor<2>| outputs(x.reshape([0, -1, 3])).remove(0).sum_dims(&[1, 2]).flatten(0, 2);
    let slopes = saliency(function, &pixels, &device).unwrap();
    let total = |bytes: &[u8]| -> f64 {
        let outputs = network.forward(Images { bytes, ..images }, &Pass::inference(&device));
        outputs[0].to_data().iter::<f64>().sum()
    };
    assert!((slopes.output - total(&bytes)).abs() < 1e-3);
    let errors = slopes.ranking().into_iter().take(40).map(|place| {
        let [up, down] = [1, -1].map(|step| {
            let mut moved = bytes.clone();
            moved[place] = moved[place].wrapping_add_signed(step);
            total(&moved)
        });
        ((up - down) / 2.0 / f64::from(slopes.values[place]) - 1.0).abs()
    });
    // A step of one grey level now and then changes which pixel a pool takes.
    assert!(errors.filter(|&error| error < 0.01).count() >= 32);
}

#[test]
fn masking_the_top_inputs_moves_the_output_more_than_masking_random_ones() {
    let (layers, background) = (dense_stack(Activation::Relu), noise(0, 40, 30));
    let (explainer, device) = (DeepShap::new(&layers, &background).unwrap(), Device::flex());
    let (mut changes, mut random) = ([0.0; 4], Xoshiro256PlusPlus::seed_from_u64(2));
    for input in noise(1, 40, 30) {
        let mut shuffled: Vec<usize> = (0..30).collect();
        shuffled.shuffle(&mut random);
        let [deep, expected, slopes] = [
            explainer.explain(&input, 2),
            expected_gradients(score(&layers), &input, &background, &device, &Default::default()),
            saliency(score(&layers), &input, &device),
        ]
        .map(Result::unwrap);
        let orders = [shuffled, deep.ranking(), expected.ranking(), slopes.ranking()];
        for (change, order) in changes.iter_mut().zip(orders) {
            let mut masked = input.clone();
            order[..3].iter().for_each(|&place| masked[place] = 0.0);
            *change += (mean_score(score(&layers), &[masked]) - deep.output).abs();
        }
    }
    // Saliency does not know how far each input is from its mask.
    let [random, deep, expected, slopes] = changes;
    assert!(deep.min(expected) > 1.5 * random && slopes > random, "{changes:?}");
}

#[test]
fn the_views_pick_out_what_stands_out() {
    // The mean is 1 and σ is √9.4.
    let values = vec![1.0, 8.0, 1.0, -4.0, 1.0, -3.0, 1.0, 1.0, 1.0, 3.0];
    let parts = Attribution { values, output: 10.0, baseline: Some(0.0) };
    let outside = |deviations| {
        let sides = parts.beyond(deviations).into_iter().enumerate();
        sides.filter(|(_, side)| side.is_ne()).collect::<Vec<_>>()
    };
    assert_eq!(outside(1.5), [(1, Ordering::Greater), (3, Ordering::Less)]);
    assert_eq!(outside(2.0), [(1, Ordering::Greater)]);
    assert_eq!(parts.ranking()[..3], [1, 3, 5]);
    assert_eq!(parts.absolute()[3], 4.0);
    assert_eq!(parts.grouped(|place| place % 2).values, [5.0, 5.0]);
}

#[test]
fn bad_input_is_refused_by_name() {
    let (layers, good, device) = (dense_stack(Activation::Relu), noise(0, 2, 30), Device::flex());
    let refusal =
        |background: &[Vec<f32>]| DeepShap::new(&layers, background).unwrap_err().to_string();
    assert_eq!(refusal(&[]), "there are no background examples");
    assert_eq!(refusal(&[vec![]]), "there are no inputs");
    assert_eq!(refusal(&noise(0, 2, 29)), "expected 30 values to enter a layer, found 29");
    assert!(refusal(&[vec![0.0; 30], vec![0.0; 3]]).contains("in a background example"));
    assert!(refusal(&[vec![f32::NAN; 30]]).contains("background is NaN"));
    assert!(DeepShap::new(&layers[..0], &good).is_err());
    assert!(DeepShap::new([Layer::MeanPool { size: [5, 6], side: 2 }], &good).is_err());

    let explainer = DeepShap::new(&layers, &good).unwrap();
    assert!(explainer.explain(&good[0], 3).unwrap_err().to_string().contains("place is 3"));
    assert!(explainer.explain(&good[0][1..], 0).is_err());
    assert!(explainer.explain(&[f32::MAX; 30], 0).is_err());
    assert!(explainer.explain_sum(&good[0], &[1.0]).is_err());

    let settings = ExpectedGradientsSettings { samples: 0, ..Default::default() };
    assert!(expected_gradients(score(&layers), &good[0], &good, &device, &settings).is_err());
    assert!(saliency(|x| x.flatten(0, 1), &good[0], &device).is_err());
    let cut_off = saliency(|x| x.detach().sum(), &good[0], &device);
    assert!(matches!(cut_off, Err(Error::NotDifferentiable)));
    let constant = saliency(|_| Tensor::ones([1], &device), &good[0], &device);
    assert!(matches!(constant, Err(Error::NotDifferentiable)));
}
