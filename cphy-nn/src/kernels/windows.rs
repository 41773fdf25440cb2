//! The windows of an image as rows, which turns a dense layer into a convolution.

use super::matrix::add_to;
use super::{Call, Kernel};

/// Where windows lie in an image `[height, width, channels]`. Pairs are down, then across.
/// There are ⌈side / stride⌉ windows each way, and what they see outside the image is zero.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Windows {
    pub size: [usize; 2],
    pub channels: usize,
    pub kernel: [usize; 2],
    pub stride: usize,
    /// How far the first window reaches outside the image.
    pub margin: [usize; 2],
}

impl Windows {
    pub fn output_size(&self) -> [usize; 2] {
        self.size.map(|side| side.div_ceil(self.stride))
    }

    pub fn count(&self) -> usize {
        self.output_size().iter().product()
    }

    pub fn window_len(&self) -> usize {
        self.kernel[0] * self.kernel[1] * self.channels
    }

    pub fn image_len(&self) -> usize {
        self.size[0] * self.size[1] * self.channels
    }

    /// Each window of each of `images`.
    pub fn gather(&self, images: &[f32]) -> Vec<f32> {
        let (from, to) = (self.image_len(), self.count() * self.window_len());
        let mut rows = vec![0.0; images.len() / from * to];
        for (image, rows) in images.chunks_exact(from).zip(rows.chunks_exact_mut(to)) {
            self.for_each_run(|in_image, in_rows, len| {
                rows[in_rows..][..len].copy_from_slice(&image[in_image..][..len]);
            });
        }
        rows
    }

    /// The transpose of [`gather`](Self::gather): each pixel sums its places in `rows`.
    pub fn scatter(&self, rows: &[f32]) -> Vec<f32> {
        let (from, to) = (self.count() * self.window_len(), self.image_len());
        let mut images = vec![0.0; rows.len() / from * to];
        for (rows, image) in rows.chunks_exact(from).zip(images.chunks_exact_mut(to)) {
            self.for_each_run(|in_image, in_rows, len| {
                add_to(&mut image[in_image..][..len], &rows[in_rows..][..len]);
            });
        }
        images
    }

    /// Gives each line of each window: its place in the image and in the rows, and its length.
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let Self { size, channels, kernel, stride, margin } = *self;
        let inside = |axis: usize, start: usize| {
            margin[axis].saturating_sub(start)..kernel[axis].min(size[axis] + margin[axis] - start)
        };
        let mut window = 0;
        for top in (0..size[0]).step_by(stride) {
            for left in (0..size[1]).step_by(stride) {
                let across = inside(1, left);
                for line in inside(0, top) {
                    let pixel =
                        (top + line - margin[0]) * size[1] + left + across.start - margin[1];
                    let tap = line * kernel[1] + across.start;
                    visit(pixel * channels, window + tap * channels, across.len() * channels);
                }
                window += self.window_len();
            }
        }
    }
}

/// Input: data `[batch, pixels, channels]`. Output: `[batch, windows, window's values]`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gather {
    pub batch: usize,
    pub windows: Windows,
}

impl Kernel<1> for Gather {
    fn output_shape(&self) -> [usize; 3] {
        [self.batch, self.windows.count(), self.windows.window_len()]
    }

    fn forward(&self, [data]: [&[f32]; 1]) -> Vec<f32> {
        self.windows.gather(data)
    }

    fn backward(&self, call: Call<'_, 1>) -> [Vec<f32>; 1] {
        [self.windows.scatter(call.gradient)]
    }
}
