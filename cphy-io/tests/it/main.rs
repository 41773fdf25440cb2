//! The readers, tested through the public interface.

mod reference_csv;
mod reference_logs;
mod support;
mod zones;
