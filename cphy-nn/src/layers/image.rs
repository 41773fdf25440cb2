use burn::module::Module;
use burn::tensor::{Int, Tensor, TensorData};

use super::{Dense, Init};
use crate::kernels::{Activation, Gather, Windows, fused};

/// Convolution of small images of one size, with a bias and an activation.
///
/// It maps `[batch, pixels, inputs]` to `[batch, pixels, outputs]`, with pixels row by row. Each
/// side shrinks to ⌈side / stride⌉. The first window starts ⌊(kernel − 1) / 2⌋ pixels outside the
/// image, where all is zero.
#[derive(Module, Debug)]
pub struct Conv2d {
    pub(crate) filter: Dense,
    #[module(skip)]
    pub(crate) windows: Windows,
}

impl Conv2d {
    /// A layer for images of `size` (height, width), whose square windows are `kernel` pixels wide
    /// and `stride` pixels apart. All sizes are at least 1; a zero is taken as 1.
    pub fn new(
        size: [usize; 2],
        [inputs, outputs]: [usize; 2],
        kernel: usize,
        stride: usize,
        activation: Activation,
        init: &mut Init,
    ) -> Self {
        let windows = square_windows(size, inputs, kernel, stride);
        Self { filter: Dense::new([windows.window_len(), outputs], activation, init), windows }
    }

    /// The height and width of its output.
    pub fn output_size(&self) -> [usize; 2] {
        self.windows.output_size()
    }

    /// Applies the layer.
    ///
    /// # Panics
    /// Like any burn operation, if the tensor is empty or its shape does not fit.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        self.filter.forward(gathered(x, self.windows))
    }
}

pub(crate) fn square_windows(
    size: [usize; 2],
    channels: usize,
    kernel: usize,
    stride: usize,
) -> Windows {
    let [height, width, channels, kernel, stride] =
        [size[0], size[1], channels, kernel, stride].map(|n| n.max(1));
    let (kernel, margin) = ([kernel; 2], [(kernel - 1) / 2; 2]);
    Windows { size: [height, width], channels, kernel, stride, margin }
}

/// The windows of the images `x`, as `[batch, windows, window's values]`.
pub(crate) fn gathered(x: Tensor<3>, windows: Windows) -> Tensor<3> {
    let [batch, pixels, channels] = x.dims();
    let fits = channels == windows.channels && pixels * channels == windows.image_len();
    assert!(batch > 0 && fits, "{:?} does not fit {windows:?}", x.dims());
    fused(Gather { batch, windows }, [&x]).unwrap_or_else(|| selected(x, windows))
}

/// [`gathered`] from burn's own operations.
pub(super) fn selected(x: Tensor<3>, windows: Windows) -> Tensor<3> {
    let ([batch, pixels, _], device) = (x.dims(), x.device());
    // The windows of an image of its pixels' numbers say what to select. Number 0 is outside.
    let numbers: Vec<f32> = (1..=pixels).map(|number| number as f32).collect();
    let numbers = Windows { channels: 1, ..windows }.gather(&numbers);
    let numbers: Vec<i32> = numbers.into_iter().map(|number| number as i32).collect();
    let numbers = Tensor::<1, Int>::from_data(TensorData::from(&numbers[..]), &device);
    let shape = [batch, windows.count(), windows.window_len()];
    x.pad((0, 0, 1, 0), 0.0).select(1, numbers).reshape(shape)
}
