//! Sensor reports and track estimates.
