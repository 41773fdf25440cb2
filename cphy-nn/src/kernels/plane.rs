use super::Source;
use super::matrix::Matrix;

/// The side of the square over which [`Plane::pool`] takes the maximum.
pub(crate) const POOL_SIDE: usize = 5;

/// One image's map, `[height, width, channels]`, inside a border of zeros one pixel wide.
pub(crate) struct Plane {
    values: Matrix,
    pub size: [usize; 2],
    pub channels: usize,
}

impl Plane {
    pub fn zeros(size: [usize; 2], channels: usize) -> Self {
        Self { values: Matrix::zeros(1, Self::len(size, channels)), size, channels }
    }

    /// A plane whose pixels are yet to be written, in the memory of the last of `spare` that fits.
    pub fn reusing(spare: &mut Vec<Self>, size: [usize; 2], channels: usize) -> Self {
        let len = Self::len(size, channels);
        let Some(index) = spare.iter().rposition(|plane| plane.values.len() >= len) else {
            // Dropping one that is too small keeps the spares few as sizes change.
            spare.pop();
            return Self::zeros(size, channels);
        };
        let mut plane = Self { size, channels, ..spare.remove(index) };
        let row = plane.strides()[0];
        plane.values[..row].fill(0.0);
        plane.values[len - row..len].fill(0.0);
        for seam in (row..len).step_by(row) {
            plane.values[seam - channels..seam + channels].fill(0.0);
        }
        plane
    }

    fn len([height, width]: [usize; 2], channels: usize) -> usize {
        (height + 2) * (width + 2) * channels
    }

    pub fn strides(&self) -> [usize; 2] {
        [(self.size[1] + 2) * self.channels, self.channels]
    }

    /// `pixels` neighbours across as one run, from `[y, x]` of the bordered map on, `step` apart.
    pub fn runs(&self, [y, x]: [usize; 2], pixels: usize, step: usize) -> Source<'_> {
        let [down, across] = self.strides();
        Source {
            values: &self.values[y * down + x * across..],
            strides: [down * step, across * step],
            depth: pixels * self.channels,
            upsampling: 0,
        }
    }

    /// Each pixel by itself.
    pub fn pixels(&self) -> Source<'_> {
        self.runs([1, 1], 1, 1)
    }

    /// The three rows of each 3 × 3 window.
    pub fn windows(&self, stride: usize) -> [Source<'_>; 3] {
        [0, 1, 2].map(|y| self.runs([y, 0], 3, stride))
    }

    /// The values from the first pixel on.
    pub fn interior_mut(&mut self) -> &mut [f32] {
        let [down, across] = self.strides();
        &mut self.values[down + across..]
    }

    fn row(&self, y: usize) -> &[f32] {
        &self.runs([y + 1, 1], 1, 1).values[..self.size[1] * self.channels]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let (height, len, down) = (self.size[0], self.size[1] * self.channels, self.strides()[0]);
        self.interior_mut().chunks_mut(down).take(height).map(move |row| &mut row[..len])
    }

    /// Copies in a map that has no border.
    pub fn set(&mut self, values: &[f32]) {
        let rows = values.chunks_exact(self.size[1] * self.channels);
        self.rows_mut().zip(rows).for_each(|(row, source)| row.copy_from_slice(source));
    }

    /// Sets each pixel to the maximum of `input` over the square around it, as `larger` judges.
    pub fn pool(&mut self, input: &Self, larger: impl Fn(f32, f32) -> f32) {
        let raise = |maxima: &mut [f32], values: &[f32]| {
            for (maximum, &value) in maxima.iter_mut().zip(values) {
                *maximum = larger(value, *maximum);
            }
        };
        let reach = POOL_SIDE / 2;
        let mut tall = input.row(0).to_vec();
        for (y, row) in self.rows_mut().enumerate() {
            tall.copy_from_slice(input.row(y));
            for other in y.saturating_sub(reach)..input.size[0].min(y + reach + 1) {
                raise(&mut tall, input.row(other));
            }
            row.copy_from_slice(&tall);
            for offset in (1..input.size[1].min(reach + 1)).map(|x| x * input.channels) {
                raise(row, &tall[offset..]);
                raise(&mut row[offset..], &tall);
            }
        }
    }
}
