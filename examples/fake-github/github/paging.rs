//! Cutting a REST list into pages.

use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::message::{Reply, Request};
use super::state::State;

const USUAL_PAGE_SIZE: usize = 30;
const LARGEST_PAGE_SIZE: usize = 100;

/// The page of `items` that the request asks for, with a link to the next.
pub fn page_of(state: &State, request: &Request, items: Vec<Value>) -> Reply {
    wrapped_page_of(state, request, items, |page, _| page.into())
}

/// As [`page_of`]. `wrap` makes the body from the page's items and the number of all items.
pub fn wrapped_page_of(
    state: &State,
    request: &Request,
    items: Vec<Value>,
    wrap: impl Fn(Vec<Value>, usize) -> Value,
) -> Reply {
    let number = |name| request.parameter(name)?.parse::<usize>().ok();
    let size = number("per_page")
        .unwrap_or(USUAL_PAGE_SIZE)
        .clamp(1, LARGEST_PAGE_SIZE);
    let page = number("page").unwrap_or(1).max(1);
    let total = items.len();
    let page_items = items.into_iter().skip((page - 1) * size).take(size);
    let reply = Reply::json(200, &wrap(page_items.collect(), total));
    if page * size >= total {
        return reply;
    }
    let query = Serializer::new(String::new())
        .extend_pairs(request.query.iter().filter(|(name, _)| name != "page"))
        .append_pair("page", &(page + 1).to_string())
        .finish();
    let link = format!("<{}{}?{query}>; rel=\"next\"", state.url, request.path);
    reply.with("link", &link)
}
