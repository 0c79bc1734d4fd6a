//! The parts that every model here is built from, tuned for a CPU.

mod attention;
mod layer_norm;
mod linear;
mod matrix;
mod quantised;
mod safetensors;

pub use attention::{attend, self_attend};
pub use layer_norm::LayerNorm;
pub use linear::Linear;
pub use matrix::{Matrix, unit_length};
pub use quantised::QuantisedLinear;
pub use safetensors::{Table, Tensors};
