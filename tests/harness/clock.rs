//! Her wall clock, which a test can move while she runs. Her timers keep their pace.

use super::Magpie;
use crate::suite::gateway_faults::libfaketime;

impl Magpie {
    pub fn with_a_movable_clock(mut self) -> Self {
        self.move_clock_ahead(0);
        self.set("LD_PRELOAD", libfaketime().display());
        self.set("FAKETIME_TIMESTAMP_FILE", self.path("clock").display());
        self.set("FAKETIME_NO_CACHE", 1);
        self.set("FAKETIME_DONT_FAKE_MONOTONIC", 1);
        self
    }

    /// Her timers then follow her clock, which must only go forward.
    pub fn with_movable_timers(self) -> Self {
        let mut magpie = self.with_a_movable_clock();
        magpie.set("FAKETIME_DONT_FAKE_MONOTONIC", 0);
        magpie
    }

    /// The minutes count from the true time.
    pub fn move_clock_ahead(&self, minutes: u32) {
        self.write_clock(&format!("+{minutes}m\n"));
    }

    /// It runs on from there.
    pub fn move_clock_to(&self, moment: jiff::Timestamp) {
        let seconds = moment.as_second() - jiff::Timestamp::now().as_second();
        self.write_clock(&format!("{seconds:+}\n"));
    }

    fn write_clock(&self, offset: &str) {
        // She must never read a file that is half written.
        let staged = self.write("clock.new", offset);
        std::fs::rename(staged, self.path("clock")).unwrap();
    }
}
