//! Turns a question's recordings and clips into documents: a transcript, with frames of a clip.
//!
//! What is said in one is thus a file's text. It is fenced, and never counts as the asker's words.

use super::{file::File, request::Question};
use crate::{
    base::{access::Caller, limits},
    engines::{
        document::{Contents, Document, Excerpt, GuestShare},
        media::{self, Clip, Media, MediaError, Moment},
        picture::Picture,
        voice::{Audio, Voice},
    },
};

impl Question {
    /// Whether it has a recording or a clip that a model will need.
    pub fn awaits_playing(&self) -> bool {
        self.order().is_none() && self.all_files().any(|it| matches!(it, File::Media(_)))
    }

    /// The shared pictures that the history stores. A clip's frames are never stored.
    pub fn stored_pictures(&self) -> Vec<Picture> {
        let is_stored = |it: &&File| it.document().is_none_or(|it| it.contents().clip.is_none());
        Vec::from_iter(self.all_files().filter(is_stored).flat_map(File::pictures))
    }

    /// This may take minutes, so it is apart from fetching the files, which others queue for.
    pub async fn play_media(&mut self, voice: &Voice) {
        let is_clip = |file: &&File| matches!(file, File::Media(it) if it.clip().is_some());
        let clips = self.all_files().filter(is_clip).count().max(1);
        let mut player = Player {
            voice,
            caller: self.caller,
            frames_a_clip: (limits::CLIP_FRAMES / clips).max(1) as u32,
            sound_left: media::allowance(media::sound_minutes()),
        };
        let quoted = self.quotes.iter_mut().map(|quote| &mut quote.files);
        for files in Vec::from_iter([&mut self.files].into_iter().chain(quoted)) {
            for file in std::mem::take(files) {
                match file {
                    File::Media(media) => files.extend(
                        (player.play(&media).await)
                            .unwrap_or_else(|error| vec![File::unread(media.name(), error)]),
                    ),
                    other => files.push(other),
                }
            }
        }
    }
}

struct Player<'a> {
    voice: &'a Voice,
    caller: Caller,
    frames_a_clip: u32,
    sound_left: Moment,
}

impl Player<'_> {
    /// The document, and a note if its sound was not all transcribed.
    async fn play(&mut self, media: &Media) -> anyhow::Result<Vec<File>> {
        let left = (self.sound_left).checked_sub(media.sound_length().unwrap_or_default());
        self.sound_left = left.ok_or(MediaError::TooMuchSound(media::sound_minutes()))?;
        let (clip, mut frames) = (media.clip(), Vec::new());
        if let Some(clip) = &clip {
            frames = clip.overview(self.frames_a_clip).await?;
        }
        let sound = media.sound().await;
        let tracks = match &sound {
            Ok(sound) if sound.lacks_later_tracks => " Only its first sound track could be played.",
            _ => "",
        };
        let (lines, problem) = match sound {
            Ok(sound) => self.hear(sound.parts).await,
            Err(error) => (String::new(), Some(format!("has sound that {error}"))),
        };
        let problem = problem.map(|problem| File::unread(media.name(), problem));
        let speech = match (lines.is_empty(), &problem) {
            (true, Some(_)) if clip.is_none() => return Ok(Vec::from_iter(problem)),
            (true, Some(_)) => "Its sound is unknown.",
            (true, None) if media.sound_length().is_none() => "It has no sound.",
            (true, None) => "No speech was heard in it.",
            (false, _) => "What is said in it, as a machine heard it:",
        };
        let text = format!("This is {}.{tracks} {speech}{lines}", media.summary());
        let frame_bytes: usize = frames.iter().map(|it| 2 * it.original().len()).sum();
        let share = GuestShare::take(text.len() + frame_bytes)?;
        let contents = Contents {
            clip: clip.map(Clip::hold),
            ..Contents::of_text(text)
        };
        let document = File::Document {
            excerpt: Excerpt {
                document: Document::new(media.name().to_owned(), contents, share),
                tokens: 0,
            },
            scans: frames,
        };
        Ok(Vec::from_iter([document].into_iter().chain(problem)))
    }

    /// The transcript's lines, and the end of a sentence on what is missing from them.
    async fn hear(&self, sound: Vec<Audio>) -> (String, Option<String>) {
        let (lines, failure) = media::transcribe(sound, self.voice).await;
        let problem = failure.map(|(moment, error)| {
            tracing::warn!("an attachment was not transcribed: {error}");
            let cause = error.explain(self.caller);
            match lines.is_empty() {
                true => format!("was not transcribed: {cause}"),
                false => format!("was transcribed only up to {moment}: {cause}"),
            }
        });
        (lines, problem)
    }
}
