//! The fused layers, forward and backward, at the sizes of the intent network, and a block of the
//! detector.

use cphy_nn::burn::module::Module;
use cphy_nn::burn::tensor::{Device, Tensor};
use cphy_nn::{
    Activation, Cell, Conv1d, ConvNet, Directions, FoldedNet, Graph, Images, Init, Precision,
    Recurrent,
};
use criterion::Criterion;

fn time<M: Module>(
    c: &mut Criterion,
    name: &str,
    layer: M,
    forward: fn(&M, Tensor<3>) -> Tensor<3>,
) {
    for batch in [1, 128] {
        let x = Tensor::<3>::full([batch, 16, 32], 0.1, &Device::flex());
        c.bench_function(&format!("{name}/forward/{batch}"), |b| {
            b.iter(|| forward(&layer, x.clone()));
        });
        let tracked = layer.clone().train();
        c.bench_function(&format!("{name}/backward/{batch}"), |b| {
            b.iter(|| forward(&tracked, x.clone().autodiff().require_grad()).sum().backward());
        });
    }
}

fn main() {
    let mut c = Criterion::default().configure_from_args();
    let init = &mut Init::new(0, &Device::flex());
    let lstm = Recurrent::new(Cell::Lstm, [32, 20], Directions::Both, init);
    time(&mut c, "lstm", lstm, Recurrent::forward);
    time(&mut c, "conv", Conv1d::new([32, 32], 12, 2, Activation::Swish, init), Conv1d::forward);

    let mut graph = Graph::new(Activation::Swish);
    let halved = graph.halve(Graph::IMAGE, 64);
    let block = graph.bottleneck(halved, true);
    graph.output(block, &[0.0; 27]);
    let network = ConvNet::new(graph, init);
    let images = Images { bytes: &[100; 3 * 104 * 104], size: [104; 2] };
    for precision in [Precision::Fastest, Precision::Full] {
        let folded = FoldedNet::new(&network, precision);
        c.bench_function(&format!("folded/{precision:?}"), |b| b.iter(|| folded.forward(images)));
    }
    c.final_summary();
}
