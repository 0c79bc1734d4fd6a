//! A memory cap, then Landlock, then seccomp. Each of the two guards holds without the other.

use std::{env::consts::ARCH, io, path::Path};

use landlock::{RulesetCreated, RulesetStatus};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{Confinement, allowed};

/// Call it before any thread starts: only later threads inherit the guards.
pub fn confine(memory_bytes: u64, program: Option<&Path>) -> io::Result<Confinement> {
    limit_resources(memory_bytes)?;
    if program.is_some() {
        bind_program();
    }
    let landlock = allowed::files_and_ports(program).and_then(RulesetCreated::restrict_self);
    Ok(Confinement {
        landlock: landlock.is_ok_and(|status| status.ruleset != RulesetStatus::NotEnforced),
        seccomp: filter_system_calls(program.is_some()).is_ok(),
    })
}

fn filter_system_calls(is_program: bool) -> seccompiler::Result<()> {
    // The C library answers this error by trying an older call. That turns `clone3`, whose arguments
    // a filter cannot read, into `clone`.
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let mut calls = allowed::system_calls()?;
    if is_program {
        calls.extend(allowed::system_calls_of_a_program()?);
    }
    let filter = SeccompFilter::new(calls, refuse, SeccompAction::Allow, ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

/// A program must end with its parent, and must not fill the memory by writing to its input.
#[allow(unsafe_code)]
fn bind_program() {
    let nothing = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the first call takes integers, and the second a pointer to `nothing`, which outlives it.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        libc::setrlimit(libc::RLIMIT_FSIZE, &nothing);
    }
}

#[allow(unsafe_code)]
fn limit_resources(memory_bytes: u64) -> io::Result<()> {
    /// A photo then crosses in a few writes, and not in fifty.
    const PIPE_BYTES: libc::c_int = 1 << 20;

    // A core dump would put the picture on the disk.
    for (resource, most) in [(libc::RLIMIT_DATA, memory_bytes), (libc::RLIMIT_CORE, 0)] {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: both calls take a pointer to `limit`, which outlives them.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_cur = limit.rlim_cur.min(most as libc::rlim_t);
                limit.rlim_max = limit.rlim_cur;
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    // If the whole machine runs out of memory, the kernel should end this process first.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    for pipe in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: it takes three integers. If it fails, the pipe keeps its size.
        unsafe { libc::fcntl(pipe, libc::F_SETPIPE_SZ, PIPE_BYTES) };
    }
    Ok(())
}
