//! Inference of a linear-quadratic controller's reward from its behaviour.
