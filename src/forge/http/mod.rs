//! The HTTP that every forge's API shares: redirects, paging, conditional reads, rate limits and errors.

mod client;
mod lists;
mod response;
mod transport;

pub use self::client::{Client, ClientSettings, Paging, escape, parse_url, query_string};
pub use self::response::{
    FailureCause, RequestError, RequestResult, Response, decode, decode_created, items_of,
};
pub use self::transport::{
    BearerTransport, HttpRequest, MOST_RESPONSE_BYTES, READ_TIMEOUT, Transport, TransportError,
};
