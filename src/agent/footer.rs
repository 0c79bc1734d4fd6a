//! The line under an answer: the model, the pictures that it saw, and the cost.

use crate::engines::model::{Model, Usage};

pub fn footer(
    model: &Model,
    pictures: impl Iterator<Item = String>,
    dollars: Option<f64>,
    usage: &Usage,
) -> String {
    let cost = match dollars {
        Some(dollars) => format!("${dollars:.4}"),
        None => format!("{} tokens", usage.total()),
    };
    let parts = [format!("answered via {}", model.name())]
        .into_iter()
        .chain(pictures)
        .chain([cost]);
    parts.collect::<Vec<_>>().join(" · ").to_uppercase()
}
