//! A video's frames. The file is held in memory for an hour, so that a later turn can look closer.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{MediaError, Moment, ffmpeg::Ffmpeg, lane};
use crate::{
    base::{limits, priority::Priority},
    engines::picture::Picture,
};

const HELD_FOR: Duration = Duration::from_secs(3600);
/// 640×360, which costs about 300 tokens.
const OVERVIEW_PIXELS: u32 = 230_400;
const RUN_PIXELS: u32 = 410_000;
/// A single frame has its full size, up to that of 4K.
const FRAME_PIXELS: u32 = 8_900_000;
const SHORTEST_OVERVIEW_STEP: u32 = Moment::SECOND / 2;
const SHORTEST_RUN_STEP: u32 = 4;
/// For frames further apart than this, seeking to each is quicker than decoding all between them.
const SEEKING_STEP: u32 = 2 * Moment::SECOND;

/// The oldest first, each with its key and whose it is.
static HELD: Mutex<Vec<(i64, Priority, Clip)>> = Mutex::new(Vec::new());

/// Cheap to clone.
#[derive(Clone)]
pub struct Clip {
    pub(super) name: String,
    pub(super) file: Arc<Vec<u8>>,
    pub(super) length: Moment,
    pub(super) tone_maps: bool,
}

impl Clip {
    /// Returns the key for [`Self::held`]. The oldest make way, but never the owner's for a guest's.
    pub fn hold(self) -> i64 {
        let (key, whose) = (rand::random(), Priority::current());
        let mut room = match whose {
            Priority::Guest => limits::ALL_GUESTS_MEDIA_BYTES,
            Priority::Owner | Priority::Background => limits::MESSAGE_UPLOAD_BYTES,
        };
        let mut held = HELD.lock();
        held.push((key, whose, self));
        held.reverse();
        held.retain(|(_, priority, clip)| {
            let bytes = if *priority == whose {
                clip.file.len()
            } else {
                0
            };
            room.checked_sub(bytes).map(|left| room = left).is_some()
        });
        held.reverse();
        tokio::spawn(async move {
            tokio::time::sleep(HELD_FOR).await;
            HELD.lock().retain(|it| it.0 != key);
        });
        key
    }

    pub fn held(key: i64) -> Result<Self, MediaError> {
        let held = HELD.lock();
        let found = held.iter().find(|it| it.0 == key);
        found.map(|it| it.2.clone()).ok_or(MediaError::NotHeld)
    }

    /// At most `most` small frames, each from the middle of an equal part.
    pub async fn overview(&self, most: u32) -> Result<Vec<Picture>, MediaError> {
        let count = (self.length.0 / SHORTEST_OVERVIEW_STEP).min(most).max(1);
        let step = self.length.0 / count;
        self.frames(step / 2, step, count, OVERVIEW_PIXELS).await
    }

    /// At most `most` frames from `first` to `last`. Fewer frames are larger.
    pub async fn run(
        &self,
        first: Moment,
        last: Moment,
        most: u32,
    ) -> Result<Vec<Picture>, MediaError> {
        if first > self.length {
            return Err(MediaError::PastTheEnd(self.length.to_string()));
        }
        let [first, last] = [first, last].map(|it| it.0.min(self.length.0 - 1));
        let span = last.saturating_sub(first);
        let count = (span / SHORTEST_RUN_STEP + 1).min(most);
        match count {
            ..=1 => self.frames(first, Moment::SECOND, 1, FRAME_PIXELS).await,
            _ => (self.frames(first, span / (count - 1), count, RUN_PIXELS)).await,
        }
    }

    /// At least one. Each is named as "clip.mp4 at 0:12.5".
    async fn frames(
        &self,
        start: u32,
        step: u32,
        count: u32,
        pixels: u32,
    ) -> Result<Vec<Picture>, MediaError> {
        let _lane = lane().await;
        let (mut ffmpeg, mut frames) = (Ffmpeg::open(&self.file).await?, Vec::new());
        let moments = Vec::from_iter((0..count).map(|index| Moment(start + index * step)));
        let at_once = if step > SEEKING_STEP {
            1
        } else {
            moments.len()
        };
        for moments in moments.chunks(at_once) {
            let times = (moments[0], Moment(step), moments.len());
            let jpegs = ffmpeg.frames(times, pixels, self.tone_maps);
            for (jpeg, moment) in jpegs.await?.into_iter().zip(moments) {
                frames.push(Picture::open(format!("{} at {moment}", self.name), jpeg).await?);
            }
        }
        match frames.is_empty() {
            true => Err(MediaError::Unplayable("it gave no frame".to_owned())),
            false => Ok(frames),
        }
    }
}
