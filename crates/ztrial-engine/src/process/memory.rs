//! Keeps this process small, since starting another copies the tables of all its memory.
#![allow(unsafe_code)]

/// Gives back to the system what the allocator has kept of freed memory.
pub(crate) fn release_freed_memory() {
    // SAFETY: the call takes no pointer, and may be made from any thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
