//! A proxy in front of a forge, which can make one request go wrong.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::Response;
use http::{HeaderMap, Method, Uri};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The forge never sees the request.
    BadGatewayBefore,
    BadGatewayAfter,
    CutAfter,
    /// The forge carries the request out, and the answer never comes.
    HangAfter,
    /// The forge gets a review without its event, as if it had stopped before submitting it.
    LeftPending,
}

#[derive(Default)]
struct ProxyState {
    /// The fault, and how many writes are still to pass before the one that gets it.
    fault: Option<(Fault, usize)>,
    has_struck: bool,
    /// The `Authorization` header of each request that had one.
    credentials: Vec<String>,
}

#[derive(Clone)]
struct Route {
    forge: String,
    http: reqwest::Client,
    state: Arc<Mutex<ProxyState>>,
}

pub struct Proxy {
    pub url: String,
    route: Route,
    runtime: Runtime,
}

impl Proxy {
    pub fn to(forge: &str) -> Self {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let http = reqwest::Client::builder()
            .no_proxy()
            .no_gzip()
            .tls_certs_only([])
            .pool_max_idle_per_host(0);
        let route = Route {
            forge: forge.into(),
            http: http.build().unwrap(),
            state: Arc::default(),
        };
        let router = axum::Router::new()
            .fallback(forward)
            .with_state(route.clone());
        runtime.spawn(async { axum::serve(listener, router).await });
        Self {
            url,
            route,
            runtime,
        }
    }

    /// The write that comes after `writes_before` others goes wrong.
    pub fn inject(&self, fault: Fault, writes_before: usize) {
        let mut state = self.route.state.lock().unwrap();
        state.fault = Some((fault, writes_before));
        state.has_struck = false;
    }

    pub fn has_struck(&self) -> bool {
        self.route.state.lock().unwrap().has_struck
    }

    pub fn credentials(&self) -> Vec<String> {
        self.route.state.lock().unwrap().credentials.clone()
    }

    /// Sends a request to the forge itself, as the browser or a bot would.
    #[track_caller]
    pub fn call(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let url = format!("{}{path}", self.route.forge);
        let mut request = self
            .route
            .http
            .request(method.parse().unwrap(), url)
            .bearer_auth(token);
        if !body.is_null() {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        let (status, text) = self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        });
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or_default()
    }
}

impl ProxyState {
    fn fault_for_write(&mut self) -> Option<Fault> {
        let (fault, writes_before) = self.fault.take()?;
        if writes_before > 0 {
            self.fault = Some((fault, writes_before - 1));
            return None;
        }
        Some(fault)
    }
}

async fn forward(
    State(route): State<Route>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    mut body: Bytes,
) -> Response {
    let is_write =
        method != Method::GET && !uri.path().contains(".git/") && !uri.path().ends_with("/graphql");
    let fault = {
        let mut state = route.state.lock().unwrap();
        state.credentials.extend(
            headers
                .get("authorization")
                .map(|value| value.to_str().unwrap().to_owned()),
        );
        if is_write {
            state.fault_for_write()
        } else {
            None
        }
    };
    if fault == Some(Fault::LeftPending) {
        let mut review: Value = serde_json::from_slice(&body).unwrap();
        review.as_object_mut().unwrap().remove("event");
        body = review.to_string().into();
        headers.remove("content-length");
    }

    let mut response = Response::builder()
        .status(502)
        .body(Body::from("<html>Bad Gateway</html>"))
        .unwrap();
    if fault != Some(Fault::BadGatewayBefore) {
        let request = route
            .http
            .request(method, format!("{}{uri}", route.forge))
            .headers(headers)
            .body(body);
        let answer = request.send().await.unwrap();
        let (status, mut headers) = (answer.status(), answer.headers().clone());
        let bytes = answer.bytes().await.unwrap();
        if fault.is_none() {
            headers.remove("transfer-encoding");
            response = Response::new(Body::from(bytes));
            *response.status_mut() = status;
            *response.headers_mut() = headers;
        }
    }
    route.state.lock().unwrap().has_struck |= fault.is_some();
    match fault {
        // Unwinding the task drops its connection.
        Some(Fault::CutAfter) => std::panic::resume_unwind(Box::new(())),
        Some(Fault::HangAfter) => tokio::time::sleep(Duration::from_secs(600)).await,
        _ => {}
    }
    response
}
