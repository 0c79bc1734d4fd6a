//! The screen, the game, and the pictures that she keeps.

pub mod game;
pub mod keepsakes;
pub mod labels;
pub mod screen;
