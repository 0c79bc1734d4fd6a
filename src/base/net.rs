//! Her one way out. Every client starts here, the gateway's too.

use std::{error::Error, iter::successors};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, ClientBuilder, Response, redirect::Policy};
use url::{Host, Url};

pub const USER_AGENT: &str = concat!("Magpie/", env!("CARGO_PKG_VERSION"));

/// How an address is reached, which decides on the proxy and on the roots that are trusted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// On this computer, with no TLS. The system's roots are slow to load, and it needs none.
    PlainLoopback,
    /// With no proxy.
    Direct,
    /// Through the system's proxy, if there is one.
    Outward,
}

impl Reach {
    pub fn of(url: &Url) -> Self {
        match (is_loopback(url), url.scheme()) {
            (true, "http" | "ws") => Self::PlainLoopback,
            (true, _) => Self::Direct,
            (false, _) => Self::Outward,
        }
    }

    /// It trusts the bundled roots and the system's. It follows no redirect, which could carry a key
    /// or a picture to a host that nobody chose.
    pub fn client(self) -> ClientBuilder {
        let builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(Policy::none());
        match self {
            Self::PlainLoopback => builder.no_proxy().tls_built_in_native_certs(false),
            Self::Direct => builder.no_proxy(),
            Self::Outward => builder,
        }
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// [`root_cause`], and whether a proxy was in the way, since the fault may be the proxy's.
pub fn network_cause(error: reqwest::Error) -> String {
    let way = match went_through_a_proxy(&error) {
        true => ", through the proxy that HTTPS_PROXY or the system names",
        false => "",
    };
    root_cause(error) + way
}

pub fn went_through_a_proxy(error: &reqwest::Error) -> bool {
    let url = error.url().filter(|url| Reach::of(url) == Reach::Outward);
    url.and_then(|url| Matcher::from_system().intercept(&url.as_str().parse().ok()?))
        .is_some()
}

/// Why a request failed, without its URL, which may hold a token.
pub fn root_cause(error: reqwest::Error) -> String {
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
