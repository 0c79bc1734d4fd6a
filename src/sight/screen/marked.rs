//! Frames that the model has marked, while their offers wait. Nothing of them is stored.

use parking_lot::Mutex;

use super::frame::Frame;
use crate::people::settings::View;

/// Each is a process with a whole frame, so older ones give way.
const MOST_HELD: usize = 5;

pub struct Marked {
    pub frame: Frame,
    /// The settings that it was taken under.
    pub settings: View,
    /// Left, top, width and height, in pixels.
    pub places: Vec<[u32; 4]>,
    /// The model's words for each place.
    pub labels: Vec<String>,
}

#[derive(Default)]
pub struct MarkedFrames(Mutex<Vec<(u32, Marked)>>);

impl MarkedFrames {
    pub fn hold(&self, id: u32, marked: Marked) {
        let mut held = self.0.lock();
        if held.len() == MOST_HELD {
            held.remove(0);
        }
        held.push((id, marked));
    }

    pub fn holds(&self, id: u32) -> bool {
        self.0.lock().iter().any(|(held, _)| *held == id)
    }

    pub fn take(&self, id: u32) -> Option<Marked> {
        let mut held = self.0.lock();
        let at = held.iter().position(|(held, _)| *held == id)?;
        Some(held.remove(at).1)
    }
}
