//! The forecaster stage.
