//! How much she takes. Each is above what people really bring, and `docs/reference/limits.md` states them.

use std::time::Duration;

/// One file. A phone's largest photo has about 40 MiB.
pub const UPLOAD_BYTES: usize = 100 << 20;
/// All the files of one message, which are in memory together.
pub const MESSAGE_UPLOAD_BYTES: usize = 200 << 20;
/// Above the 108 megapixels of a phone's largest usual mode.
pub const PIXELS: u64 = 120_000_000;
/// The pictures of one guest's message, with those that it quotes. Ten 24-megapixel photos fit.
pub const GUEST_PIXELS: u64 = 300_000_000;
/// The scaled copies of those pictures, which are what the model gets. One takes about 400 KiB.
pub const GUEST_PREVIEW_BYTES: usize = 6 << 20;
/// The scaled copies in all guests' running turns. A request to the model holds each five times.
pub const ALL_GUESTS_PREVIEW_BYTES: usize = 3 * GUEST_PREVIEW_BYTES;
/// Discord allows ten, and the message may reply to ten more that forward another ten.
pub const PICTURES_A_MESSAGE: usize = 30;
/// Leaves room for a `data:` URL at its own limit.
pub const MESSAGE_BYTES: usize = 2 << 20;
pub const DATA_URL_BYTES: usize = 1 << 20;
/// A text file, a web page, or the text of a PDF, an office file or a zip.
pub const TEXT_FILE_BYTES: usize = 10 << 20;
/// All the files in a zip or in an office file, once unpacked.
pub const UNPACKED_BYTES: usize = 200 << 20;
pub const ZIP_FILES: usize = 10_000;
/// The XML in an office file. A sheet of half a million cells has about 20 MiB.
pub const OFFICE_MARKUP_BYTES: usize = 32 << 20;
pub const PDF_PAGES: usize = 300;
/// The scanned or doubtful pages that a model is shown unasked, for one message or one link.
pub const SCANNED_PAGES_AT_ONCE: usize = 3;
/// Of a guest's larger PDF only the text is kept, so its pages cannot be drawn later.
pub const GUEST_PDF_BYTES: usize = 10 << 20;
/// The documents in all guests' running turns.
pub const ALL_GUESTS_OPEN_DOCUMENT_BYTES: usize = 48 << 20;
/// The owner's documents that are stored for later turns, and as much again of shared pictures. The
/// oldest make way.
pub const STORED_FILE_BYTES: usize = 500 << 20;
pub const GUEST_STORED_FILE_BYTES: usize = 32 << 20;
pub const ALL_GUESTS_STORED_FILE_BYTES: usize = 200 << 20;
pub const CLIP_MINUTES: u32 = 5;
/// The frames that a model is shown unasked, for all the clips of one message.
pub const CLIP_FRAMES: usize = 12;
/// The recordings and the clips' sound in one message, with those that it quotes.
pub const SOUND_MINUTES: u32 = 30;
pub const GUEST_SOUND_MINUTES: u32 = 10;
/// The recordings and clips that guests wait for, and as much again of clips held for later turns.
pub const ALL_GUESTS_MEDIA_BYTES: usize = 100 << 20;
/// The files that one answer hands over, each of up to 10 MB on Discord. A command can add five
/// messages to its answer.
pub const FILES_AN_ANSWER: usize = 5;
pub const GUEST_FILES_AN_ANSWER: usize = 2;
/// Each is decoded, so that its copy has no EXIF.
pub const GUEST_PICTURES_A_ZIP: usize = 30;
/// A picture's description, or one fact.
pub const NOTE_CHARACTERS: usize = 2000;
pub const ALBUM_NAME_CHARACTERS: usize = 50;
/// What a search service may answer to one tool call. The model gets a few findings of it.
pub const TOOL_RESULT_BYTES: usize = 4 << 20;
/// The facts of one guest: some 2,500 of the usual length.
pub const GUEST_MEMORY_BYTES: usize = 256 << 10;

/// Push to talk closes the microphone after this long, even if the key stays down.
pub const LONGEST_PRESS: Duration = Duration::from_secs(60);

/// What a decoding child may use for one picture or recording.
#[derive(Clone, Copy)]
pub struct DecoderLimits {
    pub memory_bytes: u64,
    pub time: Duration,
    pub reply_bytes: u64,
}

/// A picture of [`PIXELS`] with 16 bits a channel takes about 2 GiB, and an AVIF of that size takes
/// minutes on a slow machine.
pub const DECODER: DecoderLimits = DecoderLimits {
    memory_bytes: 3 << 30,
    time: Duration::from_secs(600),
    reply_bytes: 512 << 20,
};
/// A phone's JPEG or HEIC of [`PIXELS`] fits.
pub const GUEST_DECODER: DecoderLimits = DecoderLimits {
    memory_bytes: 1 << 30,
    time: Duration::from_secs(60),
    reply_bytes: 48 << 20,
};

/// Turns a guest an hour, until the owner sets `guest-rate`.
pub const GUEST_RATE: u32 = 20;
/// Tokens a day for all guests together, until the owner sets `guest-cap`.
pub const GUEST_TOKENS: u32 = 500_000;
/// Dollars a day for everyone, until the owner sets `daily-spend`.
pub const DAILY_SPEND: f64 = 25.0;
