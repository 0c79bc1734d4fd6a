//! `Status.json`, which the game empties and writes again every few seconds.

use std::{fs, path::Path};

use jiff::Timestamp;
use serde_json::Value;

use super::{localised, timestamp};

/// The field, the bit and its meaning.
const ACTIVITIES: &[(&str, u32, &str)] = &[
    ("Flags", 0, "docked"),
    ("Flags", 1, "landed"),
    ("Flags", 4, "in supercruise"),
    ("Flags", 6, "hardpoints deployed"),
    ("Flags", 11, "scooping fuel"),
    ("Flags", 19, "low on fuel"),
    ("Flags", 20, "overheating"),
    ("Flags", 22, "in danger"),
    ("Flags", 23, "being interdicted"),
    ("Flags", 25, "in a fighter"),
    ("Flags", 26, "in a surface vehicle"),
    ("Flags", 30, "jumping"),
    ("Flags2", 0, "on foot"),
    ("Flags2", 1, "in a taxi"),
];

/// The last version that was whole.
#[derive(Default)]
pub struct Status(Value);

impl Status {
    /// Returns when the file was last written.
    pub fn catch_up(&mut self, folder: &Path) -> Option<Timestamp> {
        let path = folder.join("Status.json");
        let text = crate::base::text::from_bytes(&fs::read(&path).ok()?)?;
        if let Ok(whole) = serde_json::from_str(&text) {
            self.0 = whole;
        }
        fs::metadata(path).ok()?.modified().ok()?.try_into().ok()
    }

    /// `None` if the journal has seen the player move since.
    pub fn body_since(&self, moved: Option<Timestamp>) -> Option<String> {
        localised(&self.0, "BodyName").filter(|_| timestamp(&self.0) > moved)
    }

    pub fn activity(&self) -> Option<String> {
        let is_set = |field: &str, bit| self.0[field].as_u64().unwrap_or(0) >> bit & 1 == 1u64;
        let now = ACTIVITIES
            .iter()
            .filter(|(field, bit, _)| is_set(field, *bit));
        let now: Vec<_> = now.map(|(.., activity)| *activity).collect();
        (!now.is_empty()).then(|| now.join(", "))
    }

    /// A surface vehicle reports an empty main tank.
    pub fn fuel(&self) -> Option<String> {
        let tonnes = self.0["Fuel"]["FuelMain"].as_f64()?;
        (tonnes > 0.0).then(|| format!("{tonnes:.1} t"))
    }

    pub fn destination(&self) -> Option<String> {
        localised(&self.0["Destination"], "Name")
    }
}
