//! All that a decoder may do on Linux. A decoder that needs more gets it here, and nowhere else.
//!
//! Her own decoders only compute, between two pipes that are already open. They may open no file,
//! make no socket and start no program. ffmpeg may also read itself and the system's libraries.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use seccompiler::{BackendError, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

/// The newest version that was tested. An older kernel enforces the parts that it knows.
const LANDLOCK: ABI = ABI::V9;

/// Where the loader finds libraries. Those that do not exist are skipped.
const LIBRARIES: &str = "/etc/ld.so.cache /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib \
    /usr/local/lib64 /nix/store /gnu/store /home/linuxbrew/.linuxbrew/Cellar";

/// Landlock refuses every file, TCP port and other process that no rule names. The only rules let
/// `program` be loaded.
pub fn files_and_ports(program: Option<&Path>) -> Result<RulesetCreated, RulesetError> {
    let mut loaded = Vec::new();
    if let Some(program) = program.and_then(|it| it.canonicalize().ok()) {
        loaded.extend(LIBRARIES.split(' ').map(PathBuf::from));
        loaded.extend(program.ancestors().nth(2).map(|prefix| prefix.join("lib")));
        loaded.push(program);
    }
    Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK))?
        .handle_access(AccessNet::from_all(LANDLOCK))?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules(
            loaded,
            AccessFs::ReadFile | AccessFs::Execute,
        ))
}

/// Each system call with the rules for its arguments. With no rule, any arguments are allowed.
#[allow(
    clippy::useless_conversion,
    reason = "the numbers are narrower on some processors"
)]
pub fn system_calls() -> Result<BTreeMap<i64, Vec<SeccompRule>>, BackendError> {
    use libc::*;

    let pipes = [SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_close];
    #[cfg(target_pointer_width = "64")]
    let mapping = [SYS_mmap];
    #[cfg(not(target_pointer_width = "64"))]
    let mapping = [SYS_mmap2];
    let memory = [SYS_brk, SYS_madvise, SYS_mprotect, SYS_mremap, SYS_munmap];
    let threads = [SYS_futex, SYS_rseq, SYS_set_robust_list, SYS_sched_yield];
    let signals = [
        SYS_rt_sigaction,
        SYS_rt_sigprocmask,
        SYS_rt_sigreturn,
        SYS_sigaltstack,
    ];
    let time = [
        SYS_clock_gettime,
        SYS_clock_nanosleep,
        SYS_nanosleep,
        SYS_restart_syscall,
    ];
    let facts = [SYS_getpid, SYS_gettid, SYS_getrandom, SYS_sched_getaffinity];
    let endings = [SYS_exit, SYS_exit_group];
    let any = [
        &pipes[..],
        &mapping,
        &memory,
        &threads,
        &signals,
        &time,
        &facts,
        &endings,
    ]
    .concat();
    let mut calls = BTreeMap::from_iter(any.into_iter().map(|call| (call.into(), Vec::new())));

    let thread = CLONE_THREAD as u64;
    for (call, comparison, first_argument) in [
        // It may start a thread, but not a process.
        (SYS_clone, SeccompCmpOp::MaskedEq(thread), thread),
        // It may signal only itself, which is how it aborts.
        (SYS_tgkill, SeccompCmpOp::Eq, std::process::id().into()),
    ] {
        let holds = SeccompCondition::new(0, SeccompCmpArgLen::Dword, comparison, first_argument)?;
        calls.insert(call.into(), vec![SeccompRule::new(vec![holds])?]);
    }
    Ok(calls)
}

/// What loading a program and reading its input take besides. It still starts no second process.
#[allow(
    clippy::useless_conversion,
    reason = "the numbers are narrower on some processors"
)]
pub fn system_calls_of_a_program() -> Result<BTreeMap<i64, Vec<SeccompRule>>, BackendError> {
    use libc::*;

    let any = [
        SYS_execve,
        SYS_set_tid_address,
        SYS_lseek,
        SYS_pread64,
        SYS_fstat,
        SYS_statx,
        SYS_readlinkat,
        SYS_getrusage,
        SYS_gettimeofday,
        SYS_uname,
        #[cfg(target_pointer_width = "64")]
        SYS_newfstatat,
        #[cfg(target_arch = "x86_64")]
        SYS_readlink,
        #[cfg(target_arch = "x86_64")]
        SYS_arch_prctl,
    ];
    let mut calls = BTreeMap::from_iter(any.map(|call| (call.into(), Vec::new())));

    let writing = || SeccompCmpOp::MaskedEq((O_ACCMODE | O_CREAT | O_TRUNC) as u64);
    for (call, argument, comparison) in [
        // It may open files only to read them.
        (SYS_openat, 2, writing()),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1, writing()),
        // It may ask for no limits but its own.
        (SYS_prlimit64, 0, SeccompCmpOp::Eq),
    ] {
        let is_zero = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, 0)?;
        calls.insert(call.into(), vec![SeccompRule::new(vec![is_zero])?]);
    }
    Ok(calls)
}
