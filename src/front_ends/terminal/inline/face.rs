//! Her face: a bird seen from the front, with two wings, two eyes and a beak.

use super::line::{ACCENT, BOLD, Line, PLAIN, WARY};
use crate::people::persona::Face;

pub fn draw(face: Face) -> Line {
    let bird = match face {
        Face::Neutral => "<(•v•)>",
        Face::Warm => "<(^v^)>",
        Face::Happy => r"\(^V^)/",
        Face::Amused => "<(^v-)/",
        Face::Curious => "<(•vO)>",
        Face::Thinking => "<(¬v¬)>",
        Face::Focused => "<(òvó)>",
        Face::Surprised => r"\(OVO)/",
        Face::Puzzled => "<(•v°)?",
        Face::Sorry => r"/(óvò)\",
        Face::Serious => "|(-v-)|",
    };
    let styles = [ACCENT, PLAIN, BOLD, WARY, BOLD, PLAIN, ACCENT];
    let parts = bird.chars().zip(styles);
    parts.fold(Line::default(), |line, (part, style)| {
        line.and(&part.to_string(), style)
    })
}

pub fn with_name(face: Face, name: &str) -> Line {
    draw(face).and(" ", PLAIN).and(name, BOLD)
}
