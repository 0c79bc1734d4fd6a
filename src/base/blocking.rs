//! Keeps disk and pixel work off the async thread.

/// Runs `work` on the blocking pool. A panic in it surfaces in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // Cancelled: the runtime is shutting down and drops the caller too.
        Err(_) => std::future::pending().await,
    }
}
