//! The integration tests, in one binary.

mod direct;
mod flights;
mod iterative;
mod saved;
mod support;
