//! glibc keeps what a photo's pixels once took, some 60 MB, unless it is asked. Other systems'
//! allocators give it back by themselves.
#![allow(unsafe_code)]

/// Only the main arena can be trimmed to its end, so every thread is made to use that one.
pub fn prepare() {
    // SAFETY: it takes two integers, and is called before any other thread starts.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// For a short-lived process that takes and frees the same large buffers many times a second. Getting
/// their pages afresh each time is up to a tenth of its work.
pub fn keep_buffers() {
    // SAFETY: it takes two integers, and locks the heap.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

pub fn release() {
    // SAFETY: it takes no pointer, locks the heap, and touches free memory only.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
