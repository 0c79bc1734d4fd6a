//! The tools that see or send the screen.

pub mod look_at_screen;
pub mod look_at_window;
pub mod look_closer;
pub mod looking;
mod marks;
pub mod send_screenshot;
pub mod stop_looking;
pub mod take_picture;
pub mod watch_screen;

pub mod offer_screen;
