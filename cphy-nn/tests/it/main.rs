//! The training loop and the model file, as a user meets them.

mod attribution;
mod model_file;
mod training;
