//! Our requests and the stand-in's replies, against GitHub's published OpenAPI description and GraphQL schema.

use std::collections::BTreeSet;

use apollo_compiler::{ExecutableDocument, Schema};
use serde_json::{Value, json};
use tribunal::domain::conversation::Comment;
use tribunal::forge::Issue;
use tribunal::forge::github::{RestComment, RestIssue};

use crate::github::{Reply, Request};
use crate::support::{PULL, World, list, text, tools};

fn published(file: &str) -> String {
    std::fs::read_to_string(tools().join("node/node_modules/@octokit").join(file)).unwrap()
}

/// OpenAPI 3.0's schemas as plain JSON Schema. A strict one allows no field that is not described.
fn plain(description: &Value, schema: &Value, is_strict: bool) -> Value {
    match schema {
        Value::Array(items) => items
            .iter()
            .map(|item| plain(description, item, is_strict))
            .collect(),
        Value::Object(fields) => {
            if let Some(name) = schema["$ref"].as_str() {
                return plain(
                    description,
                    description.pointer(&name[1..]).unwrap(),
                    is_strict,
                );
            }
            let mut converted: Value = fields
                .iter()
                .map(|(name, value)| {
                    (
                        name.replace("oneOf", "anyOf"),
                        plain(description, value, is_strict),
                    )
                })
                .collect();
            if is_strict && schema["type"] == "object" && schema["properties"].is_object() {
                converted["additionalProperties"] = false.into();
            }
            if schema["nullable"] == true {
                json!({ "anyOf": [{ "type": "null" }, converted] })
            } else {
                converted
            }
        }
        other => other.clone(),
    }
}

/// Returns the operation's id.
fn check_rest(description: &Value, request: &Request, reply: &Reply) -> String {
    let parts: Vec<&str> = request.path.split('/').collect();
    let fits = |template: &&String| {
        template.split('/').count() == parts.len()
            && template
                .split('/')
                .zip(&parts)
                .all(|(wanted, part)| wanted.starts_with('{') || wanted == *part)
    };
    let template = description["paths"]
        .as_object()
        .unwrap()
        .keys()
        .filter(fits)
        .min_by_key(|template| template.matches('{').count())
        .unwrap_or_else(|| panic!("no route {}", request.path));
    let operation = &description["paths"][template][request.method.to_lowercase()];
    let parameters = plain(description, &operation["parameters"], false);
    request.query.iter().for_each(|(name, _)| {
        assert!(
            list(&parameters).iter().any(|known| known["name"] == *name),
            "{template} takes no {name}"
        )
    });
    let answer = plain(
        description,
        &operation["responses"][reply.status.to_string()],
        false,
    );
    assert!(
        answer.is_object() || reply.status == 304,
        "{template} never answers {}",
        reply.status
    );
    let schemas = [
        (
            plain(description, &operation["requestBody"], true),
            request.body.clone(),
        ),
        (
            answer,
            serde_json::from_slice(&reply.body).unwrap_or_default(),
        ),
    ];
    for (schema, value) in schemas.iter().filter_map(|(holder, value)| {
        Some((holder.pointer("/content/application~1json/schema")?, value))
    }) {
        let validator = jsonschema::draft4::options()
            .should_validate_formats(false)
            .build(schema)
            .unwrap();
        let faults: Vec<String> = validator
            .iter_errors(value)
            .map(|fault| format!("{}: {:.200}", fault.instance_path(), fault.to_string()))
            .collect();
        assert!(
            faults.is_empty(),
            "{} {template}: {faults:#?}",
            request.method
        );
    }
    text(&operation["operationId"]).into()
}

#[test]
fn every_exchange_agrees_with_githubs_own_description() {
    let mut world = World::plain();
    let server = world.serve();
    let head = world.git("rev-parse topic");
    server.state().check_runs.push((
        head.clone(),
        "build".into(),
        Some("success".into()),
        Vec::new(),
    ));
    server.call(
        "bot[bot]",
        "POST",
        "pulls/1/comments",
        json!({ "path": "app.py", "line": 11, "body": "Noise" }),
    );
    server.call("maintainer", "POST", "pulls/1/reviews", json!({}));
    world.import(PULL, &json!([{ "title": "Range", "path": "app.py", "line": 12, "end_line": 13 }, { "title": "Later", "path": "app.py", "line": 14, "end_line": 15 }]));
    world.decide(PULL, "Noise", "drop");
    world.decide(PULL, "Range", "escalate --owner maintainer");
    world.ok(&format!(
        "post {PULL} --yes --verdict comment --join-pending --answer-dropped"
    ));
    world.decide(PULL, "Later", "confirm");
    world.ok(&format!("post {PULL} --yes --verdict approve"));
    world.ok("list --repo acme/project --search label:bug");
    world.settings("[fix]\npre_push = [\"true\"]\n");
    world.ok(&format!("land add {PULL}"));
    for has_merge_queue in [true, false] {
        server.state().has_merge_queue = has_merge_queue;
        world.ok("land run --yes");
    }
    for incomplete in ["one", "two"] {
        world.ok(&format!("ci report {}", world.write("../result.json", json!({ "schema": 1, "target": PULL, "base": "", "head": head, "findings": [], "runs": [], "incomplete": [incomplete] }).to_string())));
    }

    let description: Value =
        serde_json::from_str(&published("openapi/generated/api.github.com.json")).unwrap();
    // GitHub's schema deprecates some fields on types and not on their interfaces, which only its own rules allow.
    let schema = apollo_compiler::validation::Valid::assume_valid(
        Schema::parse(published("graphql-schema/schema.graphql"), "schema")
            .unwrap_or_else(|partial| partial.partial),
    );
    let mut operations = BTreeSet::new();
    for (request, reply) in &server.state().exchanges {
        if request.path != "/graphql" {
            operations.insert(check_rest(&description, request, reply));
            continue;
        }
        let document =
            ExecutableDocument::parse_and_validate(&schema, text(&request.body["query"]), "query")
                .unwrap();
        let operation = document.operations.get(None).unwrap();
        apollo_compiler::request::coerce_variable_values(
            &schema,
            operation,
            &serde_json::from_value(request.body["variables"].clone()).unwrap(),
        )
        .unwrap();
        operations.insert(operation.name.as_ref().unwrap().to_string());
    }
    insta::assert_snapshot!(operations.into_iter().collect::<Vec<_>>().join("\n"));

    let example = |name: &str| description["components"]["examples"][name]["value"].clone();
    for name in [
        "pull-request-review-items",
        "pull-request-review-comment-items",
        "issue-comment-items",
    ] {
        let mut comments: Vec<RestComment> = serde_json::from_value(example(name)).unwrap();
        assert!(Comment::from(comments.remove(0)).id.is_some());
    }
    let issue: RestIssue = serde_json::from_value(example("issue")).unwrap();
    assert_eq!(Issue::from(issue).number, 1347);
}

#[test]
fn the_stand_in_refuses_what_github_refuses() {
    let mut world = World::plain();
    let server = world.serve();
    let status = |login: &str, event: &str, comment: Value| {
        let body = json!({ "event": event, "body": "text", "comments": [{ "path": "app.py", "line": 13, "body": "fine" }, comment] });
        server
            .state()
            .answer(&Request {
                method: "POST".into(),
                path: "/repos/acme/project/pulls/1/reviews".into(),
                query: Vec::new(),
                body,
                token: Some(format!("as:{login}")),
            })
            .status
    };
    let comment = |path: &str, start: Option<u32>, line: u32| json!({ "path": path, "start_line": start, "line": line, "body": "text" });
    for bad in [
        comment("app.py", None, 17),
        comment("app.py", Some(13), 13),
        comment("app.py", Some(2), 13),
        comment("other.py", None, 1),
    ] {
        assert_eq!(status("maintainer", "COMMENT", bad), 422);
    }
    assert_eq!(
        status("contributor", "APPROVE", comment("app.py", None, 16)),
        422
    );
    assert!(server.state().inline.is_empty());
    assert_eq!(
        status("maintainer", "APPROVE", comment("app.py", Some(10), 16)),
        200
    );
}
