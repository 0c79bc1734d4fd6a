//! Loopback stand-ins for the services that cannot run in a test.

pub mod discord;
#[cfg(target_os = "linux")]
pub mod gnome_shell;
#[cfg(target_os = "linux")]
pub mod hyprland;
#[cfg(target_os = "linux")]
pub mod logind;
pub mod lookups;
pub mod model;
pub mod ollama;
#[cfg(target_os = "linux")]
pub mod password_manager;
pub mod speech;
#[cfg(target_os = "linux")]
pub mod x11_app;
