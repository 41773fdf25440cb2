//! Fused layers, a training loop and model files for the cphy networks.
