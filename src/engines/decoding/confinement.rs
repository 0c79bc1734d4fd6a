//! The limits that the child puts on itself before it reads anything. Only Linux can cap memory
//! through the libraries that she links.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn confine(memory_bytes: u64) -> std::io::Result<()> {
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
            return Err(std::io::Error::last_os_error());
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

#[cfg(not(target_os = "linux"))]
pub fn confine(_memory_bytes: u64) -> std::io::Result<()> {
    Ok(())
}
