//! The server: HTTP in, one locked [`State`], HTTP out. Tests reach into the state to seed it and to inject faults.

mod git;
mod graphql;
mod rest;
mod reviews;
mod shapes;
mod state;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use serde_json::{Value, json};

pub use self::state::State;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
    pub token: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// How long to wait before it is sent.
    pub delay: Duration,
}

/// Sees each request first. It can call `State::answer` itself, and then say something else.
pub type Fault = Box<dyn FnMut(&mut State, &Request) -> Option<Reply> + Send>;

impl Request {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    /// Any token is the maintainer's, except that `as:NAME` is NAME's.
    pub fn login(&self) -> &str {
        self.token
            .as_deref()
            .and_then(|token| token.strip_prefix("as:"))
            .unwrap_or("maintainer")
    }
}

impl Reply {
    /// The status that stands for a connection cut without a reply.
    pub const CUT: u16 = 0;

    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            body: body.to_string().into(),
            ..Self::default()
        }
        .with("content-type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(
            status,
            &json!({ "message": message, "documentation_url": "https://docs.github.com/rest" }),
        )
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    pub fn start(repository: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let state = Arc::new(Mutex::new(State::new(repository, &url)?));
        let router = axum::Router::new()
            .fallback(serve)
            .layer(axum::extract::DefaultBodyLimit::disable())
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

async fn serve(
    axum::extract::State(state): axum::extract::State<Arc<Mutex<State>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let work = move || {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let request = Request {
            method: method.to_string(),
            path: percent_encoding::percent_decode_str(uri.path())
                .decode_utf8_lossy()
                .into(),
            query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
            token: header("authorization")
                .and_then(|value| value.split_once(' '))
                .map(|(_, token)| token.into()),
        };
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        state.follow_branches();
        let mut faults = std::mem::take(&mut state.faults);
        let injected = faults
            .iter_mut()
            .find_map(|fault| fault(&mut state, &request));
        state.faults = faults;
        if request.path.contains(".git/") {
            return injected.unwrap_or_else(|| {
                git::serve(
                    &state.folder,
                    &request,
                    uri.query().unwrap_or_default(),
                    &headers,
                    &body,
                )
            });
        }
        let mut reply = injected.unwrap_or_else(|| state.answer(&request));
        if request.method == "GET" && reply.status == 200 {
            let tag = format!("\"{}\"", tribunal::domain::ids::digest([&reply.body]));
            reply = if header("if-none-match") == Some(&tag) {
                Reply {
                    status: 304,
                    body: Vec::new(),
                    ..reply
                }
            } else {
                reply
            }
            .with("etag", &tag);
        }
        state.exchanges.push((request, reply.clone()));
        reply
    };
    let reply = tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Reply::error(500, "the stand-in failed"));
    tokio::time::sleep(reply.delay).await;
    if reply.status == Reply::CUT {
        // Unwinding the task drops its connection.
        std::panic::resume_unwind(Box::new(()));
    }
    let response = reply.headers.iter().fold(
        Response::builder().status(reply.status),
        |response, (name, value)| response.header(name, value),
    );
    response.body(Body::from(reply.body)).unwrap_or_default()
}
