//! The tools for reminders, and for the time zone that they go by.

pub mod change_reminder;
pub mod list_reminders;
pub mod set_reminder;
pub mod set_time_zone;
mod zone_check;
