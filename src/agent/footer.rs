//! The line under an answer: the model, the pictures that it saw, and the cost.

use crate::{engines::model::Model, people::spending::Meter};

pub fn footer(model: &Model, pictures: impl Iterator<Item = String>, meter: &Meter) -> String {
    let cost = match meter.cost {
        Some(cost) if cost.is_estimate => format!("${:.4} (estimate)", cost.dollars),
        Some(cost) => format!("${:.4}", cost.dollars),
        None => format!("{} tokens", meter.usage.total()),
    };
    let parts = [format!("answered via {}", model.name())]
        .into_iter()
        .chain(pictures)
        .chain([cost]);
    parts.collect::<Vec<_>>().join(" · ").to_uppercase()
}
