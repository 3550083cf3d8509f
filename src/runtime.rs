//! Waiting for the network: the one tokio runtime, HTTP clients, and threads for work that waits.

use std::sync::LazyLock;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use tokio::runtime::{Builder, Runtime};
pub use tokio_util::sync::CancellationToken as Cancel;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// It starts on first use, so that a local review does not spend time on it.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("a thread can be started")
});

/// Waits for `future` on the calling thread, which must not be the thread that draws the console.
pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

/// A client for `url` that follows no redirect and never sends a request again by itself.
pub fn http_client(url: &str) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    // Loading the system's certificates is the slowest part of starting, and plain HTTP needs none.
    if url.starts_with("https") {
        client
    } else {
        client.tls_certs_only([])
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

/// Maps `items` on up to `jobs` threads, for work that waits rather than computes. The order is kept.
pub fn concurrently<T: Sync, R: Send>(
    jobs: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let threads = jobs.min(items.len());
    if threads > 1 {
        match ThreadPoolBuilder::new().num_threads(threads).build() {
            Ok(pool) => {
                return pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
            }
            Err(error) => {
                tracing::debug!(%error, "no threads could be started, so the work runs in order")
            }
        }
    }
    items.iter().map(work).collect()
}
