//! Recordings and video clips. ffmpeg opens them, confined as a decoder is.

mod clip;
mod error;
mod ffmpeg;
mod moment;

use std::{fmt::Write, sync::Arc};

pub use clip::Clip;
pub use error::{INSTALL_FFMPEG, MediaError};
use ffmpeg::{Ffmpeg, Tracks};
use infer::MatcherType;
pub use moment::Moment;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    base::{blocking::blocking, limits, priority::Priority},
    engines::voice::{Audio, Voice, VoiceError},
};

/// A file that is known to be within the limits. Cheap to clone.
#[derive(Clone)]
pub struct Media {
    name: String,
    file: Arc<Vec<u8>>,
    tracks: Tracks,
    tone_maps: bool,
    _guests_share: Option<Arc<SemaphorePermit<'static>>>,
}

#[derive(Default)]
pub struct Sound {
    /// Each is under half a minute.
    pub parts: Vec<Audio>,
    pub lacks_later_tracks: bool,
}

/// Whether a file's first bytes are those of sound or video. A text may start with "ID3" or "FLV"
/// too, but it has no zero byte.
pub fn looks_like_media(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(4096)];
    let is_media = match infer::get(start) {
        Some(kind) => matches!(kind.matcher_type(), MatcherType::Audio | MatcherType::Video),
        // The library lacks some brands of MP4, such as the 3GP of Android's recorders.
        None => start.get(4..8) == Some(b"ftyp"),
    };
    is_media && start.contains(&0)
}

/// How much sound one message of the present asker may hold.
pub fn sound_minutes() -> u32 {
    match Priority::current() {
        Priority::Guest => limits::GUEST_SOUND_MINUTES,
        Priority::Owner | Priority::Background => limits::SOUND_MINUTES,
    }
}

impl Media {
    pub async fn open(name: String, bytes: Vec<u8>) -> Result<Self, MediaError> {
        static GUESTS_BYTES: Semaphore = Semaphore::const_new(limits::ALL_GUESTS_MEDIA_BYTES);
        if bytes.len() > limits::UPLOAD_BYTES {
            return Err(MediaError::TooManyBytes);
        }
        let share = (Priority::current() == Priority::Guest)
            .then(|| GUESTS_BYTES.try_acquire_many(bytes.len() as u32));
        let share = share.transpose().map_err(|_| MediaError::Crowded)?;
        let (file, minutes) = (Arc::new(bytes), sound_minutes());
        let mut ffmpeg = Ffmpeg::open(&file).await?;
        let tracks = ffmpeg.tracks(Moment::of_minutes(minutes + 1)).await?;
        let is_over = |end: Option<Moment>, minutes| end > Some(allowance(minutes));
        if is_over(tracks.video, limits::CLIP_MINUTES) {
            Err(MediaError::LongClip)
        } else if is_over(tracks.sound, minutes) {
            Err(MediaError::TooMuchSound(minutes))
        } else if tracks.video.or(tracks.sound).is_none() {
            Err(MediaError::Unplayable("it is empty".to_owned()))
        } else {
            Ok(Self {
                name,
                file,
                tracks,
                tone_maps: tracks.video.is_some() && ffmpeg.can_tone_map().await,
                _guests_share: share.map(Arc::new),
            })
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Such as "a video of 0:12.5".
    pub fn summary(&self) -> String {
        match self.tracks.video {
            Some(length) => format!("a video of {length}"),
            None => format!("a recording of {}", self.tracks.sound.unwrap_or_default()),
        }
    }

    pub fn sound_length(&self) -> Option<Moment> {
        self.tracks.sound
    }

    /// `None` for a recording.
    pub fn clip(&self) -> Option<Clip> {
        Some(Clip {
            name: self.name.clone(),
            file: Arc::clone(&self.file),
            length: self.tracks.video?,
            tone_maps: self.tone_maps,
        })
    }

    pub async fn sound(&self) -> Result<Sound, MediaError> {
        let Some(length) = self.tracks.sound else {
            return Ok(Sound::default());
        };
        let _lane = lane().await;
        let (mut ffmpeg, count) = (Ffmpeg::open(&self.file).await?, self.tracks.sound_count);
        // An iPhone adds a track of spatial sound, which ffmpeg cannot decode.
        let (audio, lacks_later_tracks) = match ffmpeg.sound(length, count).await {
            Err(MediaError::Unplayable(_)) if count > 1 => (ffmpeg.sound(length, 1).await?, true),
            mixed => (mixed?, false),
        };
        Ok(Sound {
            parts: blocking(move || audio.windows()).await,
            lacks_later_tracks,
        })
    }
}

/// A limit with a second to spare, since an encoder pads a file that was trimmed to it.
pub fn allowance(minutes: u32) -> Moment {
    Moment(Moment::of_minutes(minutes).0 + Moment::SECOND)
}

/// A line such as "[0:28] words" for each part with speech. If transcribing fails, the lines so far
/// come with the time at which it failed and the cause.
pub async fn transcribe(
    parts: Vec<Audio>,
    voice: &Voice,
) -> (String, Option<(Moment, VoiceError)>) {
    // A guest's goes to the background worker, so that the owner never waits for the other one.
    let priority = match Priority::current() {
        Priority::Owner => Priority::Owner,
        Priority::Guest | Priority::Background => Priority::Background,
    };
    let (mut lines, mut seconds) = (String::new(), 0.0_f64);
    for part in parts {
        let start = Moment::of_seconds(seconds.floor());
        seconds += part.duration().as_secs_f64();
        match priority.scope(voice.transcribe(part)).await {
            Ok(words) => write!(lines, "\n[{start}] {words}").expect("a string takes every write"),
            Err(VoiceError::NothingHeard) => {}
            Err(error) => return (lines, Some((start, error))),
        }
    }
    (lines, None)
}

/// Has the real ffmpeg decode a tenth of a second of silence, for `doctor`.
pub async fn check() -> Result<(), MediaError> {
    let silence = Audio {
        samples: vec![0.0; 4800],
        rate: 48_000,
    };
    let media = Media::open(String::new(), silence.to_ogg_opus()).await?;
    media.sound().await.map(drop)
}

/// Hold this while ffmpeg decodes. Guests have their own lane, so the owner never waits for them.
async fn lane() -> Option<SemaphorePermit<'static>> {
    static OWNER: Semaphore = Semaphore::const_new(2);
    static GUESTS: Semaphore = Semaphore::const_new(1);
    match Priority::current() {
        Priority::Owner => OWNER.acquire().await.ok(),
        Priority::Guest | Priority::Background => GUESTS.acquire().await.ok(),
    }
}
