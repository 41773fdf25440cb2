//! The integration tests, in one binary.

mod dmdc;
mod drone;
mod linear;
mod reference;
mod riccati;
mod saved;
mod support;
