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
    if let Some(items) = schema.as_array() {
        return items
            .iter()
            .map(|item| plain(description, item, is_strict))
            .collect();
    }
    let Some(fields) = schema.as_object() else {
        return schema.clone();
    };
    if let Some(reference) = schema["$ref"].as_str() {
        let target = description.pointer(&reference[1..]).unwrap();
        return plain(description, target, is_strict);
    }
    let mut converted = json!({});
    for (name, value) in fields {
        converted[name.replace("oneOf", "anyOf")] = plain(description, value, is_strict);
    }
    if is_strict && schema["type"] == "object" && schema["properties"].is_object() {
        converted["additionalProperties"] = false.into();
    }
    if schema["nullable"] == true {
        return json!({ "anyOf": [{ "type": "null" }, converted] });
    }
    converted
}

fn fits_template(template: &str, path: &str) -> bool {
    let mut pairs = template.split('/').zip(path.split('/'));
    template.split('/').count() == path.split('/').count()
        && pairs.all(|(wanted, part)| wanted.starts_with('{') || wanted == part)
}

/// `content` describes a request's or a response's body.
fn check_body(content: &Value, body: &Value, route: &str) {
    let Some(schema) = content.pointer("/content/application~1json/schema") else {
        return;
    };
    let options = jsonschema::draft4::options().should_validate_formats(false);
    let faults: Vec<String> = options
        .build(schema)
        .unwrap()
        .iter_errors(body)
        .map(|fault| format!("{}: {:.200}", fault.instance_path(), fault.to_string()))
        .collect();
    assert!(faults.is_empty(), "{route}: {faults:#?}");
}

/// Returns the operation's id.
fn check_rest(description: &Value, request: &Request, reply: &Reply) -> String {
    let templates = description["paths"].as_object().unwrap().keys();
    let template = templates
        .filter(|template| fits_template(template, &request.path))
        .min_by_key(|template| template.matches('{').count())
        .unwrap_or_else(|| panic!("no route {}", request.path));
    let route = format!("{} {template}", request.method);
    let operation = &description["paths"][template][request.method.to_lowercase()];

    let parameters = plain(description, &operation["parameters"], false);
    for (name, _) in &request.query {
        let is_known = list(&parameters).iter().any(|known| known["name"] == *name);
        assert!(is_known, "{route} takes no {name}");
    }
    check_body(
        &plain(description, &operation["requestBody"], true),
        &request.body,
        &route,
    );

    let status = reply.status;
    let response = plain(
        description,
        &operation["responses"][status.to_string()],
        false,
    );
    assert!(
        response.is_object() || status == 304,
        "{route} never answers {status}"
    );
    let reply_body = serde_json::from_slice(&reply.body).unwrap_or(Value::Null);
    check_body(&response, &reply_body, &route);
    text(&operation["operationId"]).into()
}

#[test]
fn every_exchange_agrees_with_githubs_own_description() {
    let mut world = World::plain();
    world.git("branch zero topic");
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
    let findings = json!([
        { "title": "Range", "path": "app.py", "line": 12, "end_line": 13 },
        { "title": "Later", "path": "app.py", "line": 14, "end_line": 15 },
    ]);
    world.import(PULL, &findings);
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
        let result = json!({
            "schema": 1, "target": PULL, "base": "", "head": head,
            "findings": [], "runs": [], "incomplete": [incomplete],
        });
        let file = world.write("../result.json", result.to_string());
        world.ok(&format!("ci report {file}"));
    }
    // Only a base other than the default branch is asked about.
    world.git("branch release main");
    server.state().pulls[0].base = "release".into();
    world.findings(PULL);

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
        let good_comment = json!({ "path": "app.py", "line": 13, "body": "fine" });
        let request = Request {
            method: "POST".into(),
            path: "/repos/acme/project/pulls/1/reviews".into(),
            query: Vec::new(),
            body: json!({ "event": event, "body": "text", "comments": [good_comment, comment] }),
            token: Some(format!("as:{login}")),
        };
        server.state().answer(&request).status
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
