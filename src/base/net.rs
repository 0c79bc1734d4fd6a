//! What all of her HTTP clients share.

use std::{error::Error, iter::successors};

use reqwest::Response;
use url::{Host, Url};

pub const USER_AGENT: &str = concat!("Magpie/", env!("CARGO_PKG_VERSION"));

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Why a request failed, without its URL, which may hold a token.
pub fn network_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let root = causes(&error).last().unwrap_or(&error);
    root.to_string()
}

/// The error itself, then what caused it, and so on.
pub fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    successors(Some(error as &(dyn Error + 'static)), |&it| it.source())
}

/// `None` as soon as the body is known to be longer than `limit`.
pub async fn body_within(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length() > Some(limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
