//! Makes a kernel a differentiable burn operation.

use std::fmt::Debug;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor};
use burn::tensor::{DType, Tensor};

/// A function of `N` row-major tensors of the backend `B`.
pub(super) trait Operation<B: Backend, const N: usize>: Debug + Send + 'static {
    fn contiguous(tensor: FloatTensor<B>) -> FloatTensor<B>;

    fn forward(&self, inputs: &[FloatTensor<B>; N]) -> FloatTensor<B>;

    fn backward(&self, call: Recorded<FloatTensor<B>, N>) -> [Option<FloatTensor<B>>; N];
}

/// A forward call, and the gradient of the loss with respect to its output.
pub(super) struct Recorded<T, const N: usize> {
    pub inputs: [T; N],
    pub output: T,
    pub gradient: T,
    pub data_is_tracked: bool,
}

/// Runs `operation`, or gives `None` unless every input is an `f32` tensor of its backend.
pub(super) fn differentiable<B: Backend, O: Operation<B, N>, const N: usize>(
    operation: O,
    inputs: [&Tensor<3>; N],
) -> Option<Tensor<3>>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    if inputs.iter().any(|input| input.dtype() != DType::F32) {
        return None;
    }
    if !inputs.iter().any(|input| input.is_autodiff()) {
        let inputs = all(inputs.map(|input| input.clone().try_into_primitive::<B>().ok()))?;
        return Some(Tensor::from_primitive::<B>(operation.forward(&inputs.map(O::contiguous))));
    }

    let tracked = |input: &Tensor<3>| input.clone().autodiff().try_into_primitive::<Autodiff<B>>();
    let inputs = all(inputs.map(|input| tracked(input).ok()))?;
    let nodes = inputs.each_ref().map(|input| input.node());
    let inputs = inputs.map(|input| O::contiguous(input.into_primitive()));
    let output = operation.forward(&inputs);
    let prepared = Node(operation).prepare::<NoCheckpointing>(nodes);
    let output = match prepared.compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish((inputs, output.clone()), output),
        OpsKind::UnTracked(node) => node.finish(output),
    };
    Some(Tensor::from_primitive::<Autodiff<B>>(output))
}

#[derive(Debug)]
struct Node<O>(O);

impl<B: Backend, O: Operation<B, N>, const N: usize> Backward<B, N> for Node<O> {
    type State = ([FloatTensor<B>; N], FloatTensor<B>);

    fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (inputs, output) = ops.state;
        let gradient = O::contiguous(grads.consume::<B>(&ops.node));
        let data_is_tracked = ops.parents[0].is_some();
        let gradients = self.0.backward(Recorded { inputs, output, gradient, data_is_tracked });
        for (parent, gradient) in ops.parents.iter().zip(gradients) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                grads.register::<B>(parent.id, gradient);
            }
        }
    }
}

fn all<T, const N: usize>(options: [Option<T>; N]) -> Option<[T; N]> {
    options.iter().all(Option::is_some).then(|| options.map(|option| option.expect("checked")))
}
