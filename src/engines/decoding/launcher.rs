//! Runs another program, such as ffmpeg, as a decoder. Her own binary starts first, confines itself,
//! and then becomes that program.

use std::{
    env,
    fs::File,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context, Result};
use tokio::{
    io::AsyncReadExt,
    time::{Instant, timeout_at},
};

use super::{DecoderError, confinement, limits};
use crate::base::{blocking::blocking, priority::Priority, program};

/// The argument that must lead to [`launch`]. The memory cap, the program and its arguments follow.
pub const LAUNCHER_SUBCOMMAND: &str = "decode-with";
const COMPLAINT_BYTES: u64 = 1000;

/// A program and the one file that it may read, which is its standard input. All its runs share
/// one deadline.
pub struct ConfinedProgram {
    program: PathBuf,
    /// It is a file and not a pipe, since a phone writes a video's index at its end.
    input: File,
    deadline: Instant,
}

impl ConfinedProgram {
    pub async fn new(program: PathBuf, bytes: Arc<Vec<u8>>) -> Result<Self, DecoderError> {
        let input = blocking(move || {
            let mut file = nameless_file()?;
            file.write_all(&bytes).map(|()| file)
        });
        Ok(Self {
            program,
            input: input.await.map_err(not_started)?,
            deadline: Instant::now() + limits(Priority::current()).time,
        })
    }

    /// Its standard output, or the start of its standard error if it failed. Dropping the future
    /// kills it.
    pub async fn run(
        &mut self,
        arguments: &[&str],
    ) -> Result<Result<Vec<u8>, String>, DecoderError> {
        let limits = limits(Priority::current());
        let mut child = self.start(arguments).map_err(not_started)?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let (stdout, mut stderr) = pipes.ok_or_else(DecoderError::garbled)?;
        let (mut output, mut complaint) = (Vec::new(), Vec::new());
        let read_output = async {
            let mut stdout = stdout.take(limits.reply_bytes);
            stdout.read_to_end(&mut output).await?;
            match stdout.limit() {
                0 => Err(io::Error::other("its answer was too large")),
                _ => child.wait().await,
            }
        };
        let read_complaint = async {
            let mut start = (&mut stderr).take(COMPLAINT_BYTES);
            start.read_to_end(&mut complaint).await?;
            tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await
        };
        let both = async { tokio::try_join!(read_output, read_complaint) };
        let (status, _) = (timeout_at(self.deadline, both).await)
            .map_err(|_| DecoderError::Overran(limits.time))?
            .map_err(|error| DecoderError::Crashed(error.to_string()))?;
        match status.code() {
            Some(0) => Ok(Ok(output)),
            Some(_) => Ok(Err(String::from_utf8_lossy(&complaint).into_owned())),
            None => Err(DecoderError::Crashed(status.to_string())),
        }
    }

    fn start(&mut self, arguments: &[&str]) -> io::Result<tokio::process::Child> {
        let mut command = program::herself(LAUNCHER_SUBCOMMAND)?;
        command.arg(limits(Priority::current()).memory_bytes.to_string());
        command.arg(&self.program).args(arguments);
        // Debian's ffmpeg may load OpenBLAS, which reserves 128 MiB for each core.
        command.env("OPENBLAS_NUM_THREADS", "1");
        // Ctrl-C goes to a whole group, and a turn is given time to finish after it.
        #[cfg(unix)]
        command.process_group(0);
        self.input.rewind()?;
        command
            .stdin(self.input.try_clone()?)
            .stderr(Stdio::piped());
        program::spawn(&mut command, Priority::current())
    }
}

fn not_started(error: io::Error) -> DecoderError {
    DecoderError::Start(error.to_string())
}

/// It lies in memory, so no disk ever holds the bytes.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn nameless_file() -> io::Result<File> {
    use std::os::fd::FromRawFd;

    // SAFETY: the name is a C string, and nothing else owns the descriptor that is returned.
    match unsafe { libc::memfd_create(c"attachment".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// The system deletes it when it is closed, even after a crash.
#[cfg(not(target_os = "linux"))]
fn nameless_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// Confines this process and runs the program in it. It returns only if that fails.
pub fn launch() -> Result<()> {
    let mut arguments = env::args_os().skip(2);
    let cap = arguments.next().and_then(|it| it.to_str()?.parse().ok());
    let given = cap.zip(arguments.next());
    let (cap, program) = given.context("Magpie starts this herself, with a cap and a program")?;
    confinement::confine(cap, Some(Path::new(&program)))?;
    let mut command = Command::new(program);
    command.args(arguments);
    #[cfg(unix)]
    {
        Err(std::os::unix::process::CommandExt::exec(&mut command).into())
    }
    #[cfg(not(unix))]
    {
        std::process::exit(command.status()?.code().unwrap_or(1))
    }
}
