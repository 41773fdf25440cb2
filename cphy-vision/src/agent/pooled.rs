use super::DepthImage;

/// The side of the squares that are pooled.
pub(super) const POOL_PX: usize = 8;
pub(super) const ROWS: usize = DepthImage::HEIGHT / POOL_PX;
pub(super) const COLUMNS: usize = DepthImage::WIDTH / POOL_PX;

/// The sums of a depth image's squares of pixels: all that the network needs of it, in a 32nd of
/// its bytes.
#[derive(Clone, PartialEq)]
pub(super) struct Pooled([[u16; COLUMNS]; ROWS]);

impl Pooled {
    pub fn of(image: &DepthImage) -> Self {
        let mut sums = [[0; COLUMNS]; ROWS];
        for (y, row) in image.0.chunks_exact(DepthImage::WIDTH).enumerate() {
            for (sum, pixels) in sums[y / POOL_PX].iter_mut().zip(row.as_chunks::<POOL_PX>().0) {
                *sum += pixels.iter().copied().map(u16::from).sum::<u16>();
            }
        }
        Self(sums)
    }

    /// Each square's mean byte, row by row.
    pub fn means(&self) -> impl Iterator<Item = f32> {
        self.0.as_flattened().iter().map(|&sum| f32::from(sum) / POOL_PX.pow(2) as f32)
    }

    /// Moved by so many squares down and across, with the edge repeated, and then perhaps mirrored.
    pub fn varied(&self, [down, across]: [i8; 2], is_mirrored: bool) -> Self {
        let source = |place: usize, shift: i8, len: usize| {
            place.saturating_add_signed(-isize::from(shift)).min(len - 1)
        };
        let mut columns: [_; COLUMNS] = std::array::from_fn(|x| source(x, across, COLUMNS));
        if is_mirrored {
            columns.reverse();
        }
        Self(std::array::from_fn(|y| {
            let row = &self.0[source(y, down, ROWS)];
            columns.map(|x| row[x])
        }))
    }
}
