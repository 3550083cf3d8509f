//! The HTTP server. It answers one request at a time, from one locked [`State`].

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{self, DefaultBodyLimit};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tribunal::domain::ids::digest;
use url::form_urlencoded;

use super::message::{Reply, Request};
use super::state::State;
use super::{git, graphql, rest};

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl Server {
    pub fn start(repository: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let state = Arc::new(Mutex::new(State::new(repository, &url)?));
        let router = axum::Router::new()
            .fallback(serve)
            .layer(DefaultBodyLimit::disable())
            .with_state(state.clone());
        runtime.spawn(async { axum::serve(listener, router).await });
        Ok(Self {
            url,
            state,
            _runtime: runtime,
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Answers a request to the API, without any fault.
    pub fn answer(&mut self, request: &Request) -> Reply {
        let path = request.path.as_str();
        if request.token.is_none() {
            if path == "/graphql" || path == "/user" || request.method != "GET" {
                return Reply::error(401, "Requires authentication");
            }
            if self.is_private && !path.starts_with("/download") {
                return Reply::error(404, "Not Found");
            }
        }
        if path == "/graphql" {
            return graphql::answer(self, request);
        }
        rest::answer(self, request).unwrap_or_else(|| Reply::error(404, "Not Found"))
    }

    /// The reply of the first fault that has one for this request.
    fn injected_reply(&mut self, request: &Request) -> Option<Reply> {
        let mut faults = std::mem::take(&mut self.faults);
        let reply = faults.iter_mut().find_map(|fault| fault(self, request));
        self.faults = faults;
        reply
    }
}

async fn serve(
    extract::State(state): extract::State<Arc<Mutex<State>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let handled = tokio::task::spawn_blocking(move || {
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        handle(&mut state, &method, &uri, &headers, &body)
    });
    let reply = handled
        .await
        .unwrap_or_else(|_| Reply::error(500, "the stand-in failed"));
    tokio::time::sleep(reply.delay).await;
    if reply.status == Reply::CUT {
        // Unwinding the task drops its connection.
        std::panic::resume_unwind(Box::new(()));
    }
    let mut response = Response::builder().status(reply.status);
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    response
        .body(Body::from(reply.body))
        .expect("the status and headers are valid")
}

fn handle(
    state: &mut State,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Reply {
    let query = uri.query().unwrap_or_default();
    let authorization = header(headers, "authorization").and_then(|value| value.split_once(' '));
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    // An Enterprise Server has its API under these paths.
    let path = if path == "/api/graphql" {
        "/graphql"
    } else {
        path.trim_start_matches("/api/v3")
    };
    let request = Request {
        method: method.to_string(),
        path: path.into(),
        query: form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
        // A request with no JSON has a null body.
        body: serde_json::from_slice(body).unwrap_or_default(),
        token: authorization
            .map(|(_scheme, token)| token)
            .or(header(headers, "private-token"))
            .map(String::from),
    };
    state.follow_branches();
    let injected = state.injected_reply(&request);
    if request.path.contains(".git/") {
        return injected
            .unwrap_or_else(|| git::serve(&state.folder, &request, query, headers, body));
    }
    let mut reply = injected.unwrap_or_else(|| state.answer(&request));
    if request.method == "GET" && reply.status == 200 {
        let etag = format!("\"{}\"", digest([&reply.body]));
        if header(headers, "if-none-match") == Some(&etag) {
            reply.status = 304;
            reply.body.clear();
        }
        reply = reply.with("etag", &etag);
    }
    state.exchanges.push((request, reply.clone()));
    reply
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
