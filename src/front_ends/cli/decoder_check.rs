//! `doctor`'s rows for the decoder and ffmpeg, which say what this system cannot keep them from.

use super::checks::{Check, Status};
use crate::engines::{
    decoding::{self, Confinement},
    media::{self, INSTALL_FFMPEG, MediaError},
};

pub async fn checks() -> [Check; 2] {
    match decoding::confinement().await {
        Ok(it) => [decoder(&it), ffmpeg(!it.landlock).await],
        Err(error) => [
            Check::new("decoder", Status::Fail, format!("a test file {error}")),
            ffmpeg(false).await,
        ],
    }
}

fn decoder(confinement: &Confinement) -> Check {
    let (status, detail) = match (confinement.landlock, confinement.seccomp) {
        (true, true) => (
            Status::Ok,
            "Landlock and seccomp keep it from files, the network and other programs",
        ),
        (false, true) => (
            Status::Ok,
            "seccomp alone keeps it from files, the network and other programs; this kernel has no \
             Landlock, which needs Linux 5.13 and `landlock` in its `lsm=` list",
        ),
        (true, false) => (
            Status::Warn,
            "Landlock keeps it from files, but seccomp cannot be used here, so it can reach the \
             network; use a 64-bit kernel with CONFIG_SECCOMP_FILTER",
        ),
        (false, false) if cfg!(target_os = "linux") => (
            Status::Warn,
            "this kernel has neither Landlock nor seccomp, so a crafted file that takes over the \
             decoder could reach your files and the network; use a 64-bit Linux 5.13 or later",
        ),
        (false, false) => (
            Status::Warn,
            "it runs in its own process, but only Linux keeps it from your files and the network",
        ),
    };
    Check::new("decoder", status, detail)
}

async fn ffmpeg(lacks_landlock: bool) -> Check {
    // It has to open its libraries, so only Landlock can keep it from other files.
    let reads_files = cfg!(target_os = "linux") && lacks_landlock;
    let (status, detail) = match media::check().await {
        Ok(()) if reads_files => (
            Status::Warn,
            "it opens sound and video, but without Landlock a crafted file that takes it over could \
             read your files"
                .to_owned(),
        ),
        Ok(()) => (Status::Ok, "it opens sound and video".to_owned()),
        Err(MediaError::NoFfmpeg) => (
            Status::Warn,
            format!("it is not on the PATH, so sound and video files are refused; run `{INSTALL_FFMPEG}`"),
        ),
        Err(MediaError::Unplayable(cause)) => (
            Status::Warn,
            format!("it does not run confined ({cause}), as a snap or a script cannot; run `{INSTALL_FFMPEG}`"),
        ),
        Err(error) => (Status::Warn, format!("a test file {error}")),
    };
    Check::new("ffmpeg", status, detail)
}
