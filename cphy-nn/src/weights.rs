//! A model's parameters as named, flat arrays.

use std::collections::BTreeMap;

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor, TensorData};

use crate::Error;

/// The parameters of a burn module, by their paths in it, such as `encoder.layers.0.weight`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Weights(pub(crate) BTreeMap<String, Array>);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Array {
    pub fn of(flat: Tensor<1>, shape: Vec<usize>) -> Self {
        Self { shape, values: flat.into_data().iter().collect() }
    }
}

impl Weights {
    /// A copy of `model`'s parameters.
    pub fn of(model: &impl Module) -> Self {
        let mut weights = Self::default();
        for_each_parameter(model, None, |found| {
            weights.0.insert(found.path.join("."), Array::of(found.value, found.shape));
        });
        weights
    }

    /// How many numbers there are, which bounds the size of any model that they can fill.
    pub fn count(&self) -> usize {
        self.0.values().map(|array| array.values.len()).sum()
    }

    /// `model` with these parameters in place of its own. Arrays that it has no use for are ignored.
    ///
    /// # Errors
    /// [`Error::BadWeights`] if one that it needs is missing or has another shape.
    pub fn apply<M: Module>(&self, model: M) -> Result<M, Error> {
        let mut arrays = Vec::new();
        for_each_parameter(&model, None, |found| {
            arrays.push(self.get(&found.path.join("."), &found.shape));
        });
        let arrays: Vec<&[f32]> = arrays.into_iter().collect::<Result<_, _>>()?;
        Ok(map_parameters(model, |index, old| {
            Tensor::from_data(TensorData::from(arrays[index]), &old.device())
        }))
    }

    pub(crate) fn get(&self, name: &str, shape: &[usize]) -> Result<&[f32], Error> {
        let fault = match self.0.get(name) {
            Some(array) if array.shape == shape => return Ok(&array.values),
            Some(_) => "have the wrong shape",
            None => "are missing",
        };
        Err(Error::BadWeights { name: name.to_owned(), fault })
    }
}

/// One parameter of a module, flattened and cut off from the graph of gradients.
pub(crate) struct Parameter<'a> {
    pub path: &'a [String],
    pub shape: Vec<usize>,
    pub value: Tensor<1>,
    pub gradient: Option<Tensor<1>>,
}

pub(crate) fn for_each_parameter(
    model: &impl Module,
    gradients: Option<&Gradients>,
    mut visit: impl FnMut(Parameter),
) {
    model.visit(&mut Visitor { path: Vec::new(), gradients, visit: &mut visit });
}

/// Replaces each parameter by `change(index, flat value)`, in the order of [`for_each_parameter`].
pub(crate) fn map_parameters<M: Module>(
    model: M,
    mut change: impl FnMut(usize, Tensor<1>) -> Tensor<1>,
) -> M {
    model.map(&mut Mapper { index: 0, change: &mut change })
}

struct Visitor<'a> {
    path: Vec<String>,
    gradients: Option<&'a Gradients>,
    visit: &'a mut dyn FnMut(Parameter),
}

impl ModuleVisitor for Visitor<'_> {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        let tracked = self.gradients.filter(|_| parameter.is_require_grad());
        (self.visit)(Parameter {
            path: &self.path,
            shape: parameter.dims().to_vec(),
            value: flat(parameter.val()),
            gradient: tracked.and_then(|gradients| parameter.grad(gradients)).map(flat),
        });
    }
}

struct Mapper<'a> {
    index: usize,
    change: &'a mut dyn FnMut(usize, Tensor<1>) -> Tensor<1>,
}

impl ModuleMapper for Mapper<'_> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let new = (self.change)(self.index, flat(parameter.val())).reshape(parameter.dims());
        self.index += 1;
        let (is_autodiff, is_tracked) = (parameter.is_autodiff(), parameter.is_require_grad());
        parameter
            .map(|_| if is_autodiff { new.autodiff().set_require_grad(is_tracked) } else { new })
    }
}

fn flat<const D: usize>(tensor: Tensor<D>) -> Tensor<1> {
    tensor.without_autodiff().flatten(0, D - 1)
}
