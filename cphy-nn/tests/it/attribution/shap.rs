//! Deep SHAP against `DeepExplainer` of the Python package shap 0.54.1, whose values the
//! repository's `benchmarks/suites/attribution/shap_values.py` wrote to `shap.json`.

use cphy_nn::burn::module::{Module, ModuleMapper, Param};
use cphy_nn::burn::tensor::{Tensor, TensorData};
use cphy_nn::{Activation, Conv2d, DeepShap, Dense, Dueling, Layer};
use serde::Deserialize;

use super::{assert_close, init};

#[derive(Deserialize)]
struct Case {
    parameters: Vec<Vec<f32>>,
    background: Vec<Vec<f32>>,
    input: Vec<f32>,
    values: Vec<f32>,
}

/// Hands out the case's parameters in turn.
impl ModuleMapper for Case {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let data = TensorData::new(self.parameters.remove(0), parameter.dims());
        Param::from_tensor(Tensor::from_data(data, &parameter.device()))
    }
}

impl Case {
    fn named(name: &str) -> Self {
        let cases: serde_json::Value = serde_json::from_str(include_str!("shap.json")).unwrap();
        Self::deserialize(&cases[name]).unwrap()
    }

    fn check<'a>(&self, layers: impl IntoIterator<Item = impl Into<Layer<'a>>>) {
        assert!(self.parameters.is_empty() && self.values.iter().any(|value| value.abs() > 0.01));
        let parts = DeepShap::new(layers, &self.background).unwrap().explain(&self.input, 0);
        assert_close(&parts.unwrap().values, &self.values, 1e-6);
    }
}

#[test]
fn dense_layers_match() {
    use Activation::*;
    let mut case = Case::named("dense");
    let layers = [([7, 6], Tanh), ([6, 5], LeakyRelu), ([5, 5], Relu), ([5, 2], Linear)]
        .map(|(sizes, activation)| Dense::new(sizes, activation, &mut init()).map(&mut case));
    case.check(&layers);
}

#[test]
fn a_pool_convolutions_and_a_dueling_head_match() {
    let (mut case, init, relu) = (Case::named("image"), &mut init(), Activation::Relu);
    let first = Conv2d::new([4, 6], [1, 3], 4, 2, relu, init).map(&mut case);
    let second = Conv2d::new([2, 3], [3, 2], 3, 2, relu, init).map(&mut case);
    let hidden = Dense::new([4, 6], relu, init).map(&mut case);
    let head = Dueling::new([6, 3], 4, init).map(&mut case);
    case.check([
        Layer::MeanPool { size: [8, 12], side: 2 },
        Layer::Conv2d(&first),
        Layer::Conv2d(&second),
        Layer::Dense(&hidden),
        Layer::Dueling(&head),
    ]);
}
