//! GitHub's GraphQL API, where errors and partial data arrive with HTTP 200.

use super::hosts;
use http::Method;
use serde_json::{Value, json};
use std::ops::ControlFlow;

use crate::error::{Error, ErrorKind, Result};
use crate::forge::http::Client;
use crate::forge::http::{FailureCause, RequestError, RequestResult, items_of};
use crate::forge::types::{WriteError, WriteResult};

/// Ends a line of a query that older Enterprise servers refuse, and that Tribunal can do without.
const OPTIONAL_MARK: &str = "# optional";
const SMALLEST_PAGE: u64 = 5;
/// The types of error with which GitHub says that a query asked for too much.
const OVERLOAD_TYPES: [&str; 2] = ["MAX_NODE_LIMIT_EXCEEDED", "RESOURCE_LIMITS_EXCEEDED"];

pub struct QueryReply {
    pub data: Value,
    /// Why parts of `data` are missing.
    pub errors: Vec<QueryError>,
}

pub struct QueryError {
    pub message: String,
    kind: QueryErrorKind,
}

#[derive(Debug, PartialEq)]
enum QueryErrorKind {
    /// The server's schema lacks this field.
    UnknownField(String),
    /// The query was too large or took too long.
    Overload,
    Rejected,
}

impl QueryError {
    fn read(error: &Value) -> Self {
        let error_type = error["type"].as_str();
        let message = error["message"].as_str().or(error_type);
        let message = message.unwrap_or("an unnamed error").to_owned();
        let kind = if let Some(field) = unknown_field(error, &message) {
            QueryErrorKind::UnknownField(field.into())
        } else {
            match error_type.or(error["extensions"]["code"].as_str()) {
                Some(code) if !OVERLOAD_TYPES.contains(&code) => QueryErrorKind::Rejected,
                // A timeout has neither a type nor a code.
                _ => QueryErrorKind::Overload,
            }
        };
        Self { message, kind }
    }

    fn all_in(reply: &Value) -> Vec<Self> {
        items_of(&reply["errors"]).iter().map(Self::read).collect()
    }
}

fn unknown_field<'a>(error: &'a Value, message: &'a str) -> Option<&'a str> {
    let extensions = &error["extensions"];
    if extensions["code"] == "undefinedField" {
        return extensions["fieldName"].as_str();
    }
    // GitHub does not document the extensions, so a server may name the field only in its message.
    let (field, rest) = message.strip_prefix("Field '")?.split_once('\'')?;
    rest.contains("exist").then_some(field)
}

fn first_message<'a>(errors: &'a [QueryError], otherwise: &'a str) -> &'a str {
    errors.first().map_or(otherwise, |error| &error.message)
}

/// `query` without the optional lines that `errors` complain of. `None` if it has no such line.
fn without_unknown_fields(query: &str, errors: &[QueryError]) -> Option<String> {
    let is_unknown = |word: &str| {
        let kind = QueryErrorKind::UnknownField(word.into());
        errors.iter().any(|error| error.kind == kind)
    };
    let mut smaller = String::new();
    let mut is_changed = false;
    for line in query.lines() {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        if line.ends_with(OPTIONAL_MARK) && words.any(is_unknown) {
            is_changed = true;
        } else {
            smaller.push_str(line);
            smaller.push('\n');
        }
    }
    is_changed.then_some(smaller)
}

/// Runs `query`. An optional field that the server does not know is removed from `query`, for later calls too.
pub fn query(client: &Client, query: &mut String, variables: &Value) -> RequestResult<QueryReply> {
    loop {
        let mut reply = client.post_query(
            &hosts::endpoints(client.host())?.graphql,
            &json!({ "query": query, "variables": variables }),
        )?;
        let errors = QueryError::all_in(&reply);
        // A query that asks for too much can come back with `data`, and with null for whatever did not fit.
        let is_cut_short = items_of(&reply["errors"])
            .iter()
            .any(|error| OVERLOAD_TYPES.iter().any(|name| error["type"] == *name));
        if reply["data"].is_object() && !is_cut_short {
            let data = reply["data"].take();
            return Ok(QueryReply { data, errors });
        }
        match without_unknown_fields(query, &errors) {
            Some(smaller) => *query = smaller,
            None => return Err(refused_query(&errors)),
        }
    }
}

fn has_overload(errors: &[QueryError]) -> bool {
    errors
        .iter()
        .any(|error| error.kind == QueryErrorKind::Overload)
}

fn refused_query(errors: &[QueryError]) -> RequestError {
    let reason = first_message(errors, "no reason given");
    let message = format!("GitHub refused a query: {reason}");
    if errors.is_empty() || has_overload(errors) {
        let error = Error::new(ErrorKind::Offline, message);
        RequestError::new(FailureCause::NoAnswer, error)
    } else {
        Error::unfinished(message).into()
    }
}

/// Calls `on_page` with the reply and the nodes of each page of the list at the JSON pointer `list_pointer`.
///
/// `variables["first"]` is the page size. It is halved whenever GitHub fails to answer.
pub fn for_each_page(
    client: &Client,
    document: &str,
    mut variables: Value,
    list_pointer: &str,
    mut on_page: impl FnMut(&QueryReply, &[Value]) -> ControlFlow<()>,
) -> Result<()> {
    let mut document = document.to_owned();
    loop {
        let page_size = variables["first"].as_u64().unwrap_or(SMALLEST_PAGE);
        let reply = match query(client, &mut document, &variables) {
            Ok(reply) => reply,
            Err(failure) if failure.is_server_fault() && page_size > SMALLEST_PAGE => {
                variables["first"] = (page_size / 2).max(SMALLEST_PAGE).into();
                continue;
            }
            Err(failure) => return Err(failure.into()),
        };
        let list = reply.data.pointer(list_pointer);
        let Some(list) = list.filter(|list| list.is_object()) else {
            let reason = first_message(&reply.errors, "it sent no data");
            return Err(
                Error::unfinished(format!("GitHub refused a query: {reason}"))
                    .hint("Check the name, and that the token can see it."),
            );
        };
        if on_page(&reply, items_of(&list["nodes"])).is_break() {
            return Ok(());
        }

        let page_info = &list["pageInfo"];
        let cursor = &page_info["endCursor"];
        if page_info["hasNextPage"] != true || *cursor == variables["after"] {
            return Ok(());
        }
        variables["after"] = cursor.clone();
    }
}

/// Runs a mutation. It succeeded only if there is a value at `result_pointer`: GitHub can leave null and no error.
pub fn mutate(
    client: &Client,
    mutation: &str,
    input: &Value,
    result_pointer: &str,
) -> WriteResult<()> {
    let request = json!({ "query": mutation, "variables": { "input": input } });
    let url = hosts::endpoints(client.host())
        .map_err(WriteError::Refused)?
        .graphql;
    let reply = client.write(&Method::POST, url.as_str(), &request)?;
    let result = reply["data"].pointer(result_pointer);
    if result.is_some_and(|value| !value.is_null()) {
        return Ok(());
    }
    let errors = QueryError::all_in(&reply);
    let reason = first_message(&errors, "it gave no reason");
    let error = Error::unfinished(format!("GitHub did not do it: {reason}"));
    if reply.is_null() || has_overload(&errors) {
        Err(WriteError::Unknown(error))
    } else {
        Err(WriteError::Refused(error))
    }
}

#[cfg(test)]
mod tests {
    use super::QueryErrorKind::{Overload, Rejected, UnknownField};
    use super::*;

    #[test]
    fn errors_are_told_apart_by_their_codes() {
        let cases = [
            (
                json!({ "type": "NOT_FOUND", "message": "No such node" }),
                Rejected,
            ),
            (json!({ "type": "MAX_NODE_LIMIT_EXCEEDED" }), Overload),
            (json!({ "message": "Something went wrong" }), Overload),
            (
                json!({ "extensions": { "code": "undefinedField", "fieldName": "a" } }),
                UnknownField("a".into()),
            ),
            (
                json!({ "message": "Field 'b' doesn't exist on type 'Commit'" }),
                UnknownField("b".into()),
            ),
        ];
        for (error, expected) in cases {
            assert_eq!(QueryError::read(&error).kind, expected, "{error}");
        }
    }

    #[test]
    fn only_an_optional_line_is_removed() {
        let query = "id\nold # optional\nnew { id } # optional\n";
        let cases = [("new", Some("id\nold # optional\n")), ("other", None)];
        for (field, expected) in cases {
            let error = QueryError {
                message: String::new(),
                kind: UnknownField(field.into()),
            };
            assert_eq!(without_unknown_fields(query, &[error]).as_deref(), expected);
        }
    }
}
