//! Keeps the large maps of one training step for the next.
//!
//! The system takes freed memory of this size back, and hands it out again a page at a time. That
//! cost a fifth of a step, and most of it on one thread.

use std::cell::RefCell;

use super::CpuTensor;

thread_local! {
    static OPEN: RefCell<Option<Shelves>> = const { RefCell::new(None) };
}

/// Handles to the maps of the last step. One is free once no other handle is left.
#[derive(Clone, Default)]
pub(crate) struct Recycler(Vec<CpuTensor>);

struct Shelves {
    earlier: Vec<CpuTensor>,
    this_step: Vec<CpuTensor>,
}

impl Recycler {
    /// Lends its maps to the kernels in `step`. Those that the step has no use for are freed.
    pub fn lend<T>(&mut self, step: impl FnOnce() -> T) -> T {
        /// Closes the shelves even if the step panics.
        struct Loan<'a>(&'a mut Recycler, Option<Shelves>);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.0 = OPEN.replace(self.1.take()).map_or_else(Vec::new, |open| open.this_step);
            }
        }
        let shelves = Shelves { earlier: std::mem::take(&mut self.0), this_step: Vec::new() };
        let _loan = Loan(self, OPEN.replace(Some(shelves)));
        step()
    }
}

/// Room for `len` values, all of which the caller must write.
pub(super) fn recycled(len: usize) -> Vec<f32> {
    let take = |shelf: &mut Vec<CpuTensor>| {
        let fits = |map: &CpuTensor| map.is_unique() && map.layout().num_elements() == len;
        shelf.remove(shelf.iter().rposition(fits)?).into_data().try_into_vec().ok()
    };
    let found = OPEN.with_borrow_mut(|open| {
        open.as_mut().and_then(|open| take(&mut open.this_step).or_else(|| take(&mut open.earlier)))
    });
    found.unwrap_or_else(|| vec![0.0; len])
}

/// Lets [`recycled`] give out the memory of `map` once it is no longer used.
pub(super) fn keep(map: &CpuTensor) {
    OPEN.with_borrow_mut(|open| open.iter_mut().for_each(|open| open.this_step.push(map.clone())));
}
