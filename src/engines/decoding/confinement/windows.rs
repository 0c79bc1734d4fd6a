//! A job object, which caps the child's memory and lets it start no program but its own decoder.

use std::{io, path::Path, ptr};

use windows_sys::Win32::System::{
    JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS,
        JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    },
    Threading::GetCurrentProcess,
};

use super::Confinement;

#[allow(unsafe_code)]
pub fn confine(memory_bytes: u64, program: Option<&Path>) -> io::Result<Confinement> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
        JobMemoryLimit: memory_bytes as usize,
        ..Default::default()
    };
    let basic = &mut limits.BasicLimitInformation;
    basic.LimitFlags = JOB_OBJECT_LIMIT_JOB_MEMORY | JOB_OBJECT_LIMIT_ACTIVE_PROCESS;
    basic.ActiveProcessLimit = 1;
    if program.is_some() {
        // Windows has no `exec`, and a package manager may put a shim before the program.
        basic.ActiveProcessLimit = 3;
        basic.LimitFlags |= JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    }
    let (start, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: `limits` outlives the call that reads it, and the job stays open until the exit.
    let is_set = unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        !job.is_null()
            && SetInformationJobObject(job, JobObjectExtendedLimitInformation, start, size) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    (is_set.then(Confinement::default)).ok_or_else(io::Error::last_os_error)
}
