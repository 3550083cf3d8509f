//! What Tribunal sends to a model's server or program, and what it does when that fails.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use serde_json::{Value, json};

use crate::support::{World, has};

const NO_FINDINGS: &str = r#"{"findings": []}"#;

fn http_reply(status: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn chat_reply(finish_reason: &str) -> String {
    let choice = json!({ "message": { "role": "assistant", "content": NO_FINDINGS }, "finish_reason": finish_reason });
    http_reply(
        "200 OK",
        &json!({ "choices": [choice], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } }),
    )
}

/// Answers each request with the next of `replies`, and then returns the requests. An empty reply drops the connection.
fn serve(world: &mut World, model: &str, replies: Vec<String>) -> JoinHandle<Vec<Value>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    world.set("TRIBUNAL_MODEL", model);
    world.set(
        "TRIBUNAL_MODEL_URL",
        format!("http://{}", listener.local_addr().unwrap()),
    );
    let answer = move |reply: String| {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let headers: Vec<String> = stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = headers
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "))
            .unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        stream.get_mut().write_all(reply.as_bytes()).unwrap();
        serde_json::from_slice(&body).unwrap()
    };
    std::thread::spawn(move || replies.into_iter().map(answer).collect())
}

#[test]
fn a_dropped_connection_a_rate_limit_and_a_cut_off_reply_are_tried_again_under_the_exact_name() {
    let mut world = World::plain();
    let replies = vec![
        String::new(),
        http_reply("429 Busy\r\nretry-after: 0", &json!({})),
        chat_reply("length"),
        chat_reply("stop"),
    ];
    let server = serve(&mut world, "openai:coder-max", replies);
    has(
        &world.json("review topic").to_string(),
        "\"input_tokens\":200",
    );
    let requests = server.join().unwrap();
    assert_eq!(
        (&requests[2]["max_tokens"], &requests[3]["max_tokens"]),
        (&json!(8_000), &json!(32_000))
    );
    assert_eq!(
        (&requests[3]["model"], &requests[3]["reasoning_effort"]),
        (&json!("coder-max"), &Value::Null)
    );
}

#[test]
fn a_long_wait_is_reported_and_not_sat_out() {
    let mut world = World::plain();
    let server = serve(
        &mut world,
        "openai:coder",
        vec![http_reply(
            "429 Busy\r\nretry-after: 3600",
            &json!({ "error": "quota" }),
        )],
    );
    has(&world.fails(3, "review topic"), "quota");
    assert_eq!(server.join().unwrap().len(), 1);
}

#[test]
fn ollama_is_given_room_for_the_prompt_and_may_not_cut_it() {
    let mut world = World::plain();
    let reply = json!({ "message": { "content": NO_FINDINGS }, "done_reason": "stop", "prompt_eval_count": 9 });
    let server = serve(
        &mut world,
        "ollama:coder",
        vec![http_reply("200 OK", &reply)],
    );
    world.ok("review topic");
    let request = &server.join().unwrap()[0];
    assert_eq!(
        (&request["options"]["num_ctx"], &request["truncate"]),
        (&json!(32_768), &json!(false))
    );
}

#[test]
fn an_agents_error_is_shown_wherever_it_prints_it() {
    for script in [
        "echo 'Not logged in'",
        "(seq 1000; echo 'Not logged in') >&2",
    ] {
        let world = World::plain();
        let script = world.write("../agent.sh", format!("{script}\nexit 1\n"));
        world.settings(&format!("[model]\ncommand = [\"sh\", \"{script}\"]\n"));
        has(&world.fails(3, "review topic"), "Not logged in");
    }
}
