//! A fake model: a local OpenAI-compatible server whose replies come from a script.

use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::{World, list, text};

/// An HTTP status, a finish reason, and the text of the reply.
pub type ScriptedReply = (u16, &'static str, String);

/// The server runs until this is dropped.
pub struct Model {
    /// Every prompt that the server has received.
    pub prompts: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

/// Starts a server that answers each prompt with `script`, and makes it the model of `world`.
pub fn model(
    world: &mut World,
    script: impl Fn(&str) -> ScriptedReply + Clone + Send + Sync + 'static,
) -> Model {
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    world.set("TRIBUNAL_MODEL", "openai:scripted");
    world.set("TRIBUNAL_MODEL_URL", format!("http://{address}/v1"));

    let prompts = Arc::new(Mutex::new(Vec::new()));
    let received = prompts.clone();
    let handler = move |Json(request): Json<Value>| async move {
        let messages = list(&request["messages"]);
        let prompt: String = messages
            .iter()
            .map(|message| text(&message["content"]))
            .collect();
        let reply = script(&prompt);
        received.lock().unwrap().push(prompt);
        response(reply)
    };
    let router = Router::new().route("/v1/chat/completions", post(handler));
    runtime.spawn(async { axum::serve(listener, router).await });
    Model {
        prompts,
        _runtime: runtime,
    }
}

fn response((status, finish_reason, content): ScriptedReply) -> (StatusCode, Json<Value>) {
    let message = json!({ "role": "assistant", "content": content });
    let body = json!({
        "model": "scripted",
        "choices": [{ "message": message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 100, "completion_tokens": 10 },
    });
    (StatusCode::from_u16(status).unwrap(), Json(body))
}

/// A complete reply that lists `findings`.
pub fn says(findings: Value) -> ScriptedReply {
    let reply = json!({ "findings": findings, "summary": "It subtracts, @everyone." });
    (200, "stop", reply.to_string())
}
