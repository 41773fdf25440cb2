//! Where a [`Dense`](super::Dense) keeps its lanes. Both kinds start on a cache line.

use super::{LANE, Lane};

pub(crate) trait Storage: Clone {
    /// The number of columns, if it is fixed. Each is then one lane, and unused ones are zero.
    const COLUMNS: Option<usize>;

    fn zeros(lanes: usize) -> Self;
    fn lanes(&self) -> &[Lane];
    fn lanes_mut(&mut self) -> &mut [Lane];
}

/// Room for up to `N` rows and columns. Its loops unroll, and it never allocates.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Stack<const N: usize>([Lane; N]);

impl<const N: usize> Storage for Stack<N> {
    const COLUMNS: Option<usize> = Some(N);

    #[inline(always)]
    fn zeros(_: usize) -> Self {
        Self([[0.0; LANE]; N])
    }

    #[inline(always)]
    fn lanes(&self) -> &[Lane] {
        &self.0
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [Lane] {
        &mut self.0
    }
}

/// Room for any size. It is aligned by hand, as the allocator's own alignment is slow.
pub(crate) struct Heap {
    values: Vec<f64>,
    start: usize,
}

impl Heap {
    fn with_room(lanes: usize) -> Self {
        let mut values = Vec::<f64>::with_capacity((lanes + 1) * LANE);
        let start = values.as_ptr().addr().wrapping_neg() / size_of::<f64>() % LANE;
        values.extend_from_slice(&[0.0; LANE]);
        values.truncate(start);
        Self { values, start }
    }
}

impl Clone for Heap {
    fn clone(&self) -> Self {
        let mut copy = Self::with_room(self.lanes().len());
        copy.values.extend_from_slice(self.lanes().as_flattened());
        copy
    }
}

impl Storage for Heap {
    const COLUMNS: Option<usize> = None;

    fn zeros(lanes: usize) -> Self {
        let mut zeros = Self::with_room(lanes);
        zeros.values.resize(zeros.start + lanes * LANE, 0.0);
        zeros
    }

    #[inline(always)]
    fn lanes(&self) -> &[Lane] {
        self.values[self.start..].as_chunks().0
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [Lane] {
        self.values[self.start..].as_chunks_mut().0
    }
}

/// Calls a function that is generic over the storage, with the one that suits `size` rows and
/// columns.
macro_rules! in_fitting_storage {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            ..=6 => $function::<$crate::dense::Stack<6>> $arguments,
            7 | 8 => $function::<$crate::dense::Stack<8>> $arguments,
            _ => $function::<$crate::dense::Heap> $arguments,
        }
    };
}

pub(crate) use in_fitting_storage;
