//! The readers, tested through the public interface.

mod reference_csv;
mod support;
