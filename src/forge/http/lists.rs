//! Reading every page of a list.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::{Client, PAGE_SIZE, Paging};
use super::response::{RequestResult, decode, unexpected_shape};
use crate::error::Error;

const MOST_PAGES: usize = 400;

impl Client {
    /// Every item of a list, from all of its pages.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> RequestResult<Vec<T>> {
        self.list_items(route, None)
    }

    /// As [`Client::list`], where each page is an object that has its items under `field`.
    pub fn list_under<T: DeserializeOwned>(
        &self,
        route: &str,
        field: &str,
    ) -> RequestResult<Vec<T>> {
        self.list_items(route, Some(field))
    }

    fn list_items<T: DeserializeOwned>(
        &self,
        route: &str,
        field: Option<&str>,
    ) -> RequestResult<Vec<T>> {
        let route = format!("{route}{}", if route.contains('?') { '&' } else { '?' });
        let mut items = Vec::new();
        let mut next = match self.settings.paging {
            Paging::Linked => format!("{route}per_page={PAGE_SIZE}"),
            Paging::Numbered { size_parameter } => format!("{route}{size_parameter}={PAGE_SIZE}"),
        };
        for number in 1..=MOST_PAGES {
            let is_last = match self.settings.paging {
                Paging::Linked => {
                    let page = self.page(&next)?;
                    items.extend(page_items(page.body, field)?);
                    next = page.next.unwrap_or_default();
                    next.is_empty()
                }
                Paging::Numbered { .. } => {
                    self.add_page(&format!("{next}&page={number}"), field, &mut items)?
                }
            };
            if is_last {
                return Ok(decode(Value::Array(items))?);
            }
        }
        let product = self.settings.product;
        Err(Error::unfinished(format!(
            "a list on {product} has more than {MOST_PAGES} pages"
        ))
        .into())
    }

    /// Adds the items of a numbered page, and returns whether it is the last.
    fn add_page(
        &self,
        route: &str,
        field: Option<&str>,
        items: &mut Vec<Value>,
    ) -> RequestResult<bool> {
        let response = self.require_success(self.read(route, None)?)?;
        let page = page_items(
            serde_json::from_slice(&response.body).map_err(unexpected_shape)?,
            field,
        )?;
        // A route that is not paged gives its first page again.
        if page.is_empty() || page.first() == items.first() {
            return Ok(true);
        }
        items.extend(page);
        let total = response
            .header("x-total-count")
            .and_then(|total| total.parse().ok());
        // Gitea counts only the page of a list that is inside an object.
        let has_all = field.is_none() && total.is_some_and(|total: usize| items.len() >= total);
        Ok(has_all || response.header("x-next-page") == Some(""))
    }
}

/// Gitea sends null for a list with no items.
fn page_items(mut body: Value, field: Option<&str>) -> RequestResult<Vec<Value>> {
    if let Some(inner) = field.and_then(|field| body.get_mut(field)) {
        body = inner.take();
    }
    Ok(decode::<Option<Vec<Value>>>(body)?.unwrap_or_default())
}
