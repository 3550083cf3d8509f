//! A scripted model.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{World, list, text};

/// An OpenAI-compatible server. Its script gives a status, a finish reason and a reply for each prompt.
pub struct Model {
    pub prompts: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

pub fn model(
    world: &mut World,
    script: impl Fn(&str) -> (u16, &'static str, String) + Clone + Send + Sync + 'static,
) -> Model {
    let (runtime, prompts) = (
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap(),
        Arc::new(Mutex::new(Vec::new())),
    );
    let (listener, seen) = (
        runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap(),
        prompts.clone(),
    );
    world.set("TRIBUNAL_MODEL", "openai:scripted");
    world.set(
        "TRIBUNAL_MODEL_URL",
        format!("http://{}/v1", listener.local_addr().unwrap()),
    );
    let answer = move |axum::Json(request): axum::Json<Value>| async move {
        let prompt: String = list(&request["messages"])
            .iter()
            .map(|message| text(&message["content"]))
            .collect();
        let (status, finish, content) = script(&prompt);
        seen.lock().unwrap().push(prompt);
        let reply = json!({ "model": "scripted", "choices": [{ "message": { "role": "assistant", "content": content }, "finish_reason": finish }], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } });
        (
            http::StatusCode::from_u16(status).unwrap(),
            axum::Json(reply),
        )
    };
    runtime.spawn(async {
        axum::serve(
            listener,
            axum::Router::new().route("/v1/chat/completions", axum::routing::post(answer)),
        )
        .await
    });
    Model {
        prompts,
        _runtime: runtime,
    }
}

pub fn says(findings: Value) -> (u16, &'static str, String) {
    (
        200,
        "stop",
        json!({ "findings": findings, "summary": "It subtracts, @everyone." }).to_string(),
    )
}
