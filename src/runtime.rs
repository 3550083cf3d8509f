//! The one tokio runtime. It starts on first use, so that a local review never pays for it.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
pub use tokio_util::sync::CancellationToken as Cancel;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("a thread can be started")
});

/// Waits for `future` on the calling thread, which must not be the drawing one.
pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

/// A client for `url` that follows no redirect and never sends a request again by itself.
pub fn http_client(url: &str) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never());
    let client = client.connect_timeout(std::time::Duration::from_secs(10));
    // Loading the system's certificates is the slowest part of starting, and plain HTTP needs none.
    if url.starts_with("https") {
        client
    } else {
        client.tls_certs_only([])
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// Maps `items` on up to `jobs` threads, for work that waits rather than computes. The order is kept.
pub fn concurrently<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    use rayon::prelude::*;
    match rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.min(items.len()))
        .build()
        .ok()
        .filter(|_| jobs > 1 && items.len() > 1)
    {
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}
