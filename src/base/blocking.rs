//! Keeps disk and pixel work off the async thread.

use std::any::Any;

type Output = Box<dyn Any + Send>;

/// Runs `work` on the blocking pool. A panic in it surfaces in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let output = run(Box::new(move || Box::new(work()))).await;
    *output.downcast().expect("the output is the work's own")
}

/// The types are erased so that tokio's task code is compiled once, and not for each caller.
async fn run(work: Box<dyn FnOnce() -> Output + Send>) -> Output {
    match tokio::task::spawn_blocking(work).await {
        Ok(output) => output,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and drops the caller too.
        Err(_) => std::future::pending().await,
    }
}
