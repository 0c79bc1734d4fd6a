//! Other people's programs, which she runs over pipes.

use std::{
    io,
    path::PathBuf,
    process::{Output, Stdio},
};

use tokio::{io::AsyncWriteExt, process::Command};

/// Windows installers do not add themselves to the path, so `in_program_files` is tried first.
pub fn find(name: &str, in_program_files: &str) -> PathBuf {
    let installed = std::env::var_os("ProgramFiles").map(PathBuf::from);
    let installed = installed.map(|folder| folder.join(in_program_files));
    installed.filter(|it| it.exists()).unwrap_or(name.into())
}

/// The program is killed if this is dropped.
pub async fn feed(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has died, its own words say more than the broken pipe.
        let _ = stdin.write_all(input).await;
    }
    child.wait_with_output().await
}
