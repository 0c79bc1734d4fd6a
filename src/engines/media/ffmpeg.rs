//! What ffmpeg is asked: what a file holds, some of its frames, and its sound.

use std::{env, path::PathBuf, sync::Arc};

use super::{MediaError, Moment};
use crate::{
    base::{blocking::blocking, text},
    engines::{decoding::ConfinedProgram, inference::WHISPER_RATE, voice::Audio},
};

/// Containers that hold their own data. Playlists and scripts, which name other files or addresses,
/// are left out.
const CONTAINERS: &str = "aac,aiff,amr,ape,asf,avi,dsf,flac,flv,matroska,mov,mp3,mpeg,ogg,wav";
/// The protocol and the name of standard input as a file. `fd:` needs ffmpeg 6, which Debian 12 lacks.
const INPUT: (&str, &str) = match cfg!(target_os = "linux") {
    true => ("file", "/proc/self/fd/0"),
    false => ("fd", "fd:"),
};
/// The end of one JPEG and the start of the next.
const BETWEEN_JPEGS: &[u8] = b"\xFF\xD9\xFF\xD8";

/// Matroska's element for a video's transfer curve, with the values of PQ and of HLG.
const HDR_CURVES: [&[u8]; 2] = [b"\x55\xBA\x81\x10", b"\x55\xBA\x81\x12"];
/// A white sheet of paper is 203 nits in HDR. What is brighter is squeezed in, as in a picture.
const TONE_MAPPING: &str = "format=yuv444p16le,zscale=t=linear:npl=203,format=gbrpf32le,\
    zscale=p=bt709,tonemap=mobius:0.6:desat=0:peak=5,zscale=t=iec61966-2-1,format=gbrp,";

pub struct Ffmpeg(ConfinedProgram);

/// Where a file's first video and its longest sound track end. A song's cover is no video.
#[derive(Clone, Copy, Default)]
pub struct Tracks {
    pub video: Option<Moment>,
    pub sound: Option<Moment>,
    pub sound_count: usize,
}

impl Ffmpeg {
    pub async fn open(file: &Arc<Vec<u8>>) -> Result<Self, MediaError> {
        let program = blocking(on_path).await.ok_or(MediaError::NoFfmpeg)?;
        Ok(Self(ConfinedProgram::new(program, Arc::clone(file)).await?))
    }

    /// Lists the packets up to `most`, and decodes none. A header may lack the length, or guess it.
    pub async fn tracks(&mut self, most: Moment) -> Result<Tracks, MediaError> {
        let most = most.seconds();
        let output = format!("-map 0:V:0? -map 0:a? -c copy -t {most} -f framecrc");
        let packets = self.run("", &output).await?;
        Ok(blocking(move || Tracks::of(&String::from_utf8_lossy(&packets))).await)
    }

    /// Whether the video is HDR, and this ffmpeg was built with the filter that can tone-map it.
    pub async fn can_tone_map(&mut self) -> bool {
        let output = "-map 0:V:0 -map_metadata -1 -c copy -frames:v 0 -f matroska";
        let header = self.run("", output).await.unwrap_or_default();
        let trial = format!("-map 0:V:0 -vf scale=16:16,{TONE_MAPPING}null -frames:v 1 -f null");
        header.windows(4).any(|it| HDR_CURVES.contains(&it)) && self.run("", &trial).await.is_ok()
    }

    /// Upright JPEGs of what is on the screen at `start` and after each `step`.
    pub async fn frames(
        &mut self,
        (start, step, count): (Moment, Moment, usize),
        pixels: u32,
        tone_maps: bool,
    ) -> Result<Vec<Vec<u8>>, MediaError> {
        // The frames before `start` are kept, since in a still stretch one of them is the right one.
        let seek = format!("-noaccurate_seek -ss {}", start.seconds());
        let rate = format!("{}/{}", Moment::SECOND, step.0);
        let factor = format!("min(1,sqrt({pixels}/(iw*sar*ih)))");
        let tones = if tone_maps { TONE_MAPPING } else { "" };
        // JPEG assumes other colour weights than video does, so the way leads through RGB.
        let output = format!(
            "-map 0:V:0 -vf fps={rate}:start_time=0:round=up:eof_action=pass,\
             scale='max(1,iw*sar*{factor})':'max(1,ih*{factor})',setsar=1,{tones}format=rgb24 \
             -frames:v {count} -c:v mjpeg -pix_fmt yuvj444p -q:v 2 -threads 1 -f image2pipe"
        );
        let (mut rest, mut frames) = (self.run(&seek, &output).await?, Vec::new());
        while !rest.is_empty() && frames.len() < count {
            let mut pieces = rest.windows(BETWEEN_JPEGS.len());
            let end = pieces.position(|it| it == BETWEEN_JPEGS);
            let later = rest.split_off(end.map_or(rest.len(), |at| at + BETWEEN_JPEGS.len() / 2));
            frames.push(std::mem::replace(&mut rest, later));
        }
        Ok(frames)
    }

    /// The first `count` sound tracks, mixed. A game recorder puts the microphone on its own track.
    pub async fn sound(&mut self, length: Moment, count: usize) -> Result<Audio, MediaError> {
        // Without padding, ffmpeg 5 may end the mix with its shortest track.
        let (mut padded, mut inputs) = (String::new(), String::new());
        for track in 0..count {
            padded += &format!("[0:a:{track}]apad[t{track}];");
            inputs += &format!("[t{track}]");
        }
        let source = match count {
            1 => "-map 0:a:0".to_owned(),
            _ => format!("-filter_complex_threads 1 -filter_complex {padded}{inputs}amix={count}"),
        };
        let (length, rate) = (length.seconds(), WHISPER_RATE);
        let output = format!("{source} -t {length} -ac 1 -ar {rate} -f s16le");
        let bytes = self.run("", &output).await?;
        let sample = |pair: &[u8; 2]| f32::from(i16::from_le_bytes(*pair)) / 32768.0;
        let samples = blocking(move || bytes.as_chunks().0.iter().map(sample).collect()).await;
        Ok(Audio { samples, rate })
    }

    /// The options are split at spaces, so they must hold nothing that a person wrote.
    async fn run(&mut self, input: &str, output: &str) -> Result<Vec<u8>, MediaError> {
        let (protocol, name) = INPUT;
        let line = format!(
            "-nostdin -v level+error -threads 4 -filter_threads 1 -protocol_whitelist {protocol} \
             -format_whitelist {CONTAINERS} {input} -i {name} {output} pipe:1"
        );
        let ran = self.0.run(&Vec::from_iter(line.split_whitespace())).await?;
        ran.map_err(|complaint| {
            // ffmpeg's own lines carry a level. The others come from its libraries or the loader.
            let own = ["[error] ", "[fatal] "].map(|level| complaint.split_once(level));
            let own = own.into_iter().flatten().find_map(|it| it.1.lines().next());
            let cause = own.or(complaint.lines().last());
            let cause = cause.unwrap_or("ffmpeg gave no cause");
            let cause = cause.trim_start_matches(name).trim_start_matches(": ");
            MediaError::Unplayable(text::shorten(&text::one_line(cause), 100))
        })
    }
}

fn on_path() -> Option<PathBuf> {
    let name = format!("ffmpeg{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH")?;
    let mut places = env::split_paths(&path).map(|folder| folder.join(&name));
    places.find(|it| it.is_absolute() && it.is_file())
}

impl Tracks {
    /// Reads lines such as `#tb 0: 1/600`, `#media_type 0: video` and `0, DTS, PTS, LENGTH, …`.
    fn of(packets: &str) -> Self {
        let header = packets.lines().take_while(|line| line.starts_with('#'));
        let tracks_of = |kind: &'static str| {
            header.clone().filter_map(move |line| {
                let rest = line.strip_prefix("#media_type ")?;
                rest.strip_suffix(kind)?.strip_suffix(": ")
            })
        };
        let end_of = |track: &str| {
            let unit = format!("#tb {track}: ");
            let (seconds, ticks) = header
                .clone()
                .find_map(|it| it.strip_prefix(&unit)?.split_once('/'))?;
            let ends = packets.lines().filter_map(|line| {
                let fields = line.strip_prefix(track)?.strip_prefix(',')?.split(',');
                let mut numbers = fields.map(|field| field.trim().parse::<f64>().ok());
                Some(numbers.next()??.max(numbers.next()??) + numbers.next()??)
            });
            let tick = seconds.parse::<f64>().ok()? / ticks.parse::<f64>().ok()?;
            Some(Moment::of_seconds(ends.reduce(f64::max)? * tick).max(Moment(1)))
        };
        Self {
            video: tracks_of("video").find_map(end_of),
            sound: tracks_of("audio").filter_map(end_of).max(),
            sound_count: tracks_of("audio").count(),
        }
    }
}
