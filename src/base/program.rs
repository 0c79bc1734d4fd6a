//! Programs that she runs over pipes: other people's, and her own workers. None gets a token or key.

use std::{
    env,
    ffi::OsStr,
    io,
    path::PathBuf,
    process::{Output, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::base::priority::Priority;

/// The variables that a program inherits. A secret can have any name, so what is safe is listed.
const INHERITED: &str = "PATH HOME USER LOGNAME LANG LANGUAGE TZ TMPDIR TEMP TMP DISPLAY XAUTHORITY \
    WINDOWID DESKTOP_SESSION SWAYSOCK HYPRLAND_INSTANCE_SIGNATURE \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERNAME USERPROFILE \
    APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86)";
/// The same for families: the locale, the loader, the desktop, sound, and the programs' own settings.
const INHERITED_PREFIXES: &str = "LC_ LD_ DYLD_ NIX_LD XDG_ WAYLAND_ DBUS_ VR_ ALSA_ PULSE_ \
    PIPEWIRE_ SPA_ TESSDATA_ ESPEAK_ OMP_ RAYON_ RTEN_";

/// Ctrl-C then reaches only her, and a turn that is given time to finish keeps its programs.
#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

static BACKGROUND_IS_LOWEST: AtomicBool = AtomicBool::new(true);

/// At the lowest priority, background programs hardly run on a machine that is always busy.
pub fn run_background_at_lowest_priority(is_lowest: bool) {
    BACKGROUND_IS_LOWEST.store(is_lowest, Ordering::Relaxed);
}

/// Windows installers do not add themselves to the path, so `in_program_files` is tried first.
pub fn find(name: &str, in_program_files: &str) -> PathBuf {
    let installed = env::var_os("ProgramFiles").map(PathBuf::from);
    let installed = installed.map(|folder| folder.join(in_program_files));
    installed.filter(|it| it.exists()).unwrap_or(name.into())
}

/// A command whose environment holds only what a program needs.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let inherited = env::vars_os().filter(|(name, _)| is_inherited(name));
    command.env_clear().envs(inherited);
    command
}

fn is_inherited(name: &OsStr) -> bool {
    // Windows ignores the case of names.
    let name = name.to_string_lossy().to_uppercase();
    INHERITED.split(' ').any(|listed| name == listed)
        || INHERITED_PREFIXES.split(' ').any(|prefix| {
            name.starts_with(prefix) && !name.contains("TOKEN") && !name.contains("KEY")
        })
}

/// Her own binary, with one argument.
pub fn herself(subcommand: &str) -> io::Result<Command> {
    let mut program = env::current_exe()?;
    // Once an upgrade has replaced the file, Linux reports a path that does not exist.
    if cfg!(target_os = "linux") && !program.exists() {
        program = PathBuf::from("/proc/self/exe");
    }
    let mut command = command(program);
    command.arg(subcommand);
    Ok(command)
}

/// The program is killed if this is dropped.
pub async fn feed(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut child = start(command.stderr(Stdio::piped()), Priority::current())?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has died, its own words say more than the broken pipe.
        let _ = stdin.write_all(input).await;
    }
    child.wait_with_output().await
}

pub(super) fn start(command: &mut Command, priority: Priority) -> io::Result<Child> {
    spawn(command.stdin(Stdio::piped()), priority)
}

/// Unless it is the owner's work, the program gives way to others for the processor.
pub fn spawn(command: &mut Command, priority: Priority) -> io::Result<Child> {
    #[cfg(windows)]
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    match priority {
        Priority::Owner => {}
        Priority::Background if BACKGROUND_IS_LOWEST.load(Ordering::Relaxed) => {
            give_way(command, true)
        }
        Priority::Guest | Priority::Background => give_way(command, false),
    }
    command.stdout(Stdio::piped()).kill_on_drop(true).spawn()
}

#[cfg(windows)]
fn give_way(command: &mut Command, is_lowest: bool) {
    const BELOW_NORMAL_PRIORITY_CLASS: u32 = 0x4000;
    const IDLE_PRIORITY_CLASS: u32 = 0x40;
    let class = if is_lowest {
        IDLE_PRIORITY_CLASS
    } else {
        BELOW_NORMAL_PRIORITY_CLASS
    };
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | class);
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn give_way(command: &mut Command, is_lowest: bool) {
    // Five leaves a quarter of a busy core. With less, a guest's tool calls would time out. The
    // system cuts forty to the most that there is.
    let nicer_by = if is_lowest { 40 } else { 5 };
    // It is set before the program starts, since on Linux a thread keeps the value it began with.
    // SAFETY: both calls take only integers, and neither allocates or locks.
    unsafe {
        command.pre_exec(move || {
            let own = libc::getpriority(libc::PRIO_PROCESS, 0);
            libc::setpriority(libc::PRIO_PROCESS, 0, own + nicer_by);
            Ok(())
        });
    }
}
