//! Kalman filters, smoothers and a multi-sensor, multi-target tracker.
