//! GraphQL, where errors and partial data arrive with HTTP 200.

use http::Method;
use serde_json::{Value, json};

use super::client::{Github, Unsent};
use crate::error::{Error, ErrorKind, Result};

/// Marks a line of a query that older Enterprise servers refuse, and that Tribunal can do without.
const OPTIONAL: &str = "# optional";
const SMALLEST_PAGE: u64 = 5;

pub(super) struct Answer {
    pub data: Value,
    /// What went wrong with the parts that are missing from `data`.
    pub errors: Vec<String>,
}

fn messages(reply: &Value) -> Vec<String> {
    let errors = reply["errors"].as_array().into_iter().flatten();
    errors
        .map(|error| {
            error["message"]
                .as_str()
                .or(error["type"].as_str())
                .unwrap_or("an unnamed error")
                .to_owned()
        })
        .collect()
}

/// `query` without the optional lines that the server says it does not know.
fn without_unknown_fields(query: &str, errors: &[String]) -> String {
    let unknown: Vec<&str> = errors
        .iter()
        .filter(|error| error.contains("exist"))
        .filter_map(|error| error.split('\'').nth(1))
        .collect();
    let is_refused = |line: &str| {
        line.ends_with(OPTIONAL)
            && line
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| unknown.contains(&word))
    };
    query
        .lines()
        .filter(|line| !is_refused(line))
        .flat_map(|line| [line, "\n"])
        .collect()
}

impl Github {
    /// Runs `query`, which loses any optional field that the server rejects.
    pub(super) fn query(&self, query: &mut String, variables: &Value) -> Result<Answer> {
        loop {
            let request = json!({ "query": query, "variables": variables });
            let reply = self.exchange(
                &Method::POST,
                &self.url(&self.endpoints.graphql)?,
                None,
                Some(&request),
            )?;
            if !reply.status.is_success() {
                return Err(self.failure(&reply));
            }
            let mut json = reply.json();
            let errors = messages(&json);
            if json["data"].is_object() {
                return Ok(Answer {
                    data: json["data"].take(),
                    errors,
                });
            }
            let smaller = without_unknown_fields(query, &errors);
            if smaller.lines().count() == query.lines().count() {
                let is_load = errors.is_empty()
                    || errors.iter().any(|error| {
                        ["node", "timeout", "limit"]
                            .iter()
                            .any(|word| error.to_lowercase().contains(word))
                    });
                let kind = if is_load {
                    ErrorKind::Offline
                } else {
                    ErrorKind::Unfinished
                };
                return Err(Error::new(
                    kind,
                    format!(
                        "GitHub refused a query: {}",
                        errors.first().map_or("no reason given", String::as_str)
                    ),
                ));
            }
            *query = smaller;
        }
    }

    /// Calls `each` with every page of the connection at `pointer`, and shrinks the page when GitHub struggles.
    pub(super) fn pages(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
        mut each: impl FnMut(&Answer, &[Value]) -> Result<bool>,
    ) -> Result<()> {
        let mut query = query.to_owned();
        loop {
            let size = variables["first"].as_u64().unwrap_or(SMALLEST_PAGE);
            let answer = match self.query(&mut query, &variables) {
                Err(error)
                    if error.kind == ErrorKind::Offline
                        && !error.message.contains("rate limit")
                        && size > SMALLEST_PAGE =>
                {
                    variables["first"] = (size / 2).max(SMALLEST_PAGE).into();
                    continue;
                }
                answer => answer?,
            };
            let Some(connection) = answer
                .data
                .pointer(pointer)
                .filter(|connection| connection.is_object())
            else {
                let cause = answer
                    .errors
                    .first()
                    .map_or("it sent no data", String::as_str);
                return Err(
                    Error::unfinished(format!("GitHub refused a query: {cause}"))
                        .hint("Check the name, and that the token can see it."),
                );
            };
            let wants_more = each(
                &answer,
                connection["nodes"].as_array().map_or(&[], Vec::as_slice),
            )?;
            let info = &connection["pageInfo"];
            if !wants_more || info["hasNextPage"] != true || info["endCursor"] == variables["after"]
            {
                return Ok(());
            }
            variables["after"] = info["endCursor"].clone();
        }
    }

    /// Runs a mutation, and returns the value at `pointer`, which GitHub can leave null without any error.
    pub(super) fn mutate(
        &self,
        mutation: &str,
        input: &Value,
        pointer: &str,
    ) -> Result<Value, Unsent> {
        let reply = self.write(
            &Method::POST,
            &self.endpoints.graphql,
            &json!({ "query": mutation, "variables": { "input": input } }),
        )?;
        reply["data"]
            .pointer(pointer)
            .filter(|value| !value.is_null())
            .cloned()
            .ok_or_else(|| {
                let cause = messages(&reply)
                    .into_iter()
                    .next()
                    .unwrap_or_else(|| "it gave no reason".into());
                let error = Error::unfinished(format!("GitHub did not do it: {cause}"));
                if reply.is_null() || cause.contains("went wrong") {
                    Unsent::Unknown(error)
                } else {
                    Unsent::Refused(http::StatusCode::OK, error)
                }
            })
    }
}
