//! Bounded downloads, and the guard that keeps a typed URL away from the owner's own network.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use reqwest::{
    Response,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{CONTENT_TYPE, LOCATION},
    redirect::Policy,
};
use url::{Host, Position, Url};

use crate::base::{
    access::OwnerInPrivate,
    limits::UPLOAD_BYTES,
    net::{Reach, body_within, causes, root_cause},
};

const MAX_REDIRECTS: usize = 5;
const ENDLESS: &str = "it redirects too often";
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("it does not lead to a public web address")]
    NotPublic,
    #[error("it is over the limit of {} MiB", UPLOAD_BYTES >> 20)]
    TooLarge,
    #[error("the server answered {0}")]
    Status(reqwest::StatusCode),
    #[error("{0}")]
    Network(String),
}

impl From<reqwest::Error> for DownloadError {
    fn from(error: reqwest::Error) -> Self {
        if causes(&error).any(|cause| matches!(cause.downcast_ref(), Some(Self::NotPublic))) {
            return Self::NotPublic;
        }
        Self::Network(root_cause(error))
    }
}

/// The body of a successful response, up to the size of the largest picture.
pub async fn body(response: Response) -> Result<Vec<u8>, DownloadError> {
    if !response.status().is_success() {
        return Err(DownloadError::Status(response.status()));
    }
    let body = body_within(response, UPLOAD_BYTES).await?;
    body.ok_or(DownloadError::TooLarge)
}

pub async fn from_public_web(_: OwnerInPrivate, url: Url) -> Result<Vec<u8>, DownloadError> {
    Guard(is_public).fetch(url).await
}

/// How a link is reached.
#[derive(Clone)]
pub enum Route {
    Direct,
    /// At `<origin>/<real host>/<path>`, as lookups are.
    Through(Url),
}

pub struct Fetched {
    pub bytes: Vec<u8>,
    /// Empty if the server did not say.
    pub content_type: String,
    /// Where the redirects led.
    pub url: Url,
}

impl Route {
    /// Refuses a link that is plainly not public. A proxy resolves names itself, so the names
    /// that only a local network has are refused here too.
    pub fn check(&self, url: &Url) -> Result<(), DownloadError> {
        const LOCAL: [&str; 7] = [
            "localhost",
            "localdomain",
            "local",
            "internal",
            "lan",
            "home",
            "arpa",
        ];
        let is_local = |name: &str| match name.trim_end_matches('.').rsplit_once('.') {
            Some((_, ending)) => LOCAL.contains(&ending),
            None => true,
        };
        match url.domain().is_some_and(is_local) {
            true => Err(DownloadError::NotPublic),
            false => Guard(is_public).check_literal(url),
        }
    }

    pub async fn fetch(&self, url: Url) -> Result<Fetched, DownloadError> {
        let (url, response) = match self {
            Self::Direct => Guard(is_public)
                .get(url)
                .await
                .map(|it| (it.url().clone(), it))?,
            Self::Through(proxy) => self.get_through(proxy, url).await?,
        };
        let content_type = header(&response, CONTENT_TYPE)
            .unwrap_or_default()
            .to_owned();
        let bytes = body(response).await?;
        Ok(Fetched {
            bytes,
            content_type,
            url,
        })
    }

    /// Redirects are followed here, so that each is checked and none goes around the proxy.
    async fn get_through(
        &self,
        proxy: &Url,
        mut url: Url,
    ) -> Result<(Url, Response), DownloadError> {
        let client = Reach::of(proxy).client().timeout(FETCH_TIMEOUT).build()?;
        let origin = proxy.as_str().trim_end_matches('/');
        for _ in 0..=MAX_REDIRECTS {
            self.check(&url)?;
            let target = &url[Position::BeforeHost..Position::AfterQuery];
            let response = client.get(format!("{origin}/{target}")).send().await?;
            let next = header(&response, LOCATION).and_then(|next| url.join(next).ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = next,
                None => return Ok((url, response)),
            }
        }
        Err(DownloadError::Network(ENDLESS.to_owned()))
    }
}

fn header(response: &Response, name: reqwest::header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Which addresses may be connected to. It is the client's resolver, so the address that was
/// checked is the address that is used.
#[derive(Clone, Copy)]
struct Guard(fn(IpAddr) -> bool);

impl Guard {
    async fn fetch(self, url: Url) -> Result<Vec<u8>, DownloadError> {
        body(self.get(url).await?).await
    }

    async fn get(self, url: Url) -> Result<Response, DownloadError> {
        self.check_literal(&url)?;
        let redirects = Policy::custom(move |hop| match self.check_literal(hop.url()) {
            Err(refusal) => hop.error(refusal),
            Ok(()) if hop.previous().len() > MAX_REDIRECTS => hop.error(ENDLESS),
            Ok(()) => hop.follow(),
        });
        // A proxy would resolve the name itself, past the guard.
        let client = Reach::Direct
            .client()
            .dns_resolver(Arc::new(self))
            .redirect(redirects)
            .timeout(FETCH_TIMEOUT)
            .build()?;
        Ok(client.get(url).send().await?)
    }

    /// An address written in the URL never reaches the resolver.
    fn check_literal(self, url: &Url) -> Result<(), DownloadError> {
        let allowed = match url.host() {
            Some(Host::Domain(_)) => true,
            Some(Host::Ipv4(address)) => self.0(address.into()),
            Some(Host::Ipv6(address)) => self.0(address.into()),
            None => false,
        };
        let is_web = matches!(url.scheme(), "http" | "https");
        (allowed && is_web)
            .then_some(())
            .ok_or(DownloadError::NotPublic)
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let allows = self.0;
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| allows(address.ip())) {
                return Err(DownloadError::NotPublic.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
    );
    !(reserved || address.is_private() || address.is_link_local() || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 carries an IPv4 address in its last 32 bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32))
        }
        // Tunnels, protocol assignments and documentation.
        [0x2002 | 0x3fff, ..] | [0x2001, 0..=0x1ff | 0xdb8, ..] => false,
        [first, ..] => first & 0xe000 == 0x2000,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::base::seeded;
    use axum::{Router, extract::Query, response::Redirect, routing::get};

    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let inside = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.1.1 \
                      198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 \
                      64:ff9b::10.0.0.1 2002:a00:1:: 2001::1 fc00::1 fe80::1 ff02::1";
        for address in inside.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in [
            "1.1.1.1",
            "100.128.0.1",
            "172.32.0.1",
            "2606:4700::1",
            "64:ff9b::1.1.1.1",
        ] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn disguised_addresses_and_other_schemes_are_refused() {
        for url in [
            "http://2130706433/",
            "http://0x7f.1/",
            "http://a@[::1]/",
            "ftp://example.com/",
            "file:///a",
        ] {
            assert!(
                Guard(is_public)
                    .check_literal(&url.parse().unwrap())
                    .is_err(),
                "{url}"
            );
        }
    }

    #[test]
    fn a_name_that_only_a_local_network_has_is_refused() {
        let passes = |host| {
            Route::Direct
                .check(&format!("http://{host}/").parse().unwrap())
                .is_ok()
        };
        for host in [
            "localhost.",
            "router",
            "nas.lan",
            "a.home.arpa",
            "..",
            "10.0.0.1",
        ] {
            assert!(!passes(host), "{host}");
        }
        assert!(passes("example.com") && passes("local.example.com."));
    }

    async fn serve() -> u16 {
        let go = |Query(to): Query<Vec<(String, String)>>| async move { Redirect::to(&to[0].1) };
        let routes = Router::new()
            .route("/picture", get(|| async { "pixels" }))
            .route("/loop", get(|| async { Redirect::to("/loop") }))
            .route("/go", get(go));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(axum::serve(listener, routes).into_future());
        port
    }

    #[tokio::test]
    async fn the_guard_holds_after_dns_and_on_each_redirect() {
        let port = serve().await;
        let at = |host: &str, path: &str| format!("http://{host}:{port}{path}").parse().unwrap();
        let only_this_server = Guard(|address| address == Ipv4Addr::LOCALHOST);

        let followed = only_this_server
            .fetch(at("127.0.0.1", "/go?to=/picture"))
            .await;
        assert_eq!(followed.unwrap(), b"pixels");

        let elsewhere = format!("/go?to=http://127.0.0.2:{port}/picture");
        let redirected = only_this_server.fetch(at("127.0.0.1", &elsewhere)).await;
        assert!(matches!(redirected, Err(DownloadError::NotPublic)));

        let by_name = Guard(is_public).fetch(at("localhost", "/picture")).await;
        assert!(matches!(by_name, Err(DownloadError::NotPublic)));

        let endless = only_this_server.fetch(at("127.0.0.1", "/loop")).await;
        assert_eq!(endless.unwrap_err().to_string(), "it redirects too often");
    }

    /// IANA's special-purpose ranges, each as its first address and its prefix length.
    const INSIDE: &[([u8; 4], u32)] = &[
        ([0, 0, 0, 0], 8),
        ([10, 0, 0, 0], 8),
        ([100, 64, 0, 0], 10),
        ([127, 0, 0, 0], 8),
        ([169, 254, 0, 0], 16),
        ([172, 16, 0, 0], 12),
        ([192, 168, 0, 0], 16),
        ([198, 18, 0, 0], 15),
        ([224, 0, 0, 0], 3),
    ];

    proptest! {
        #![proptest_config(seeded::cases(500))]

        #[test]
        fn no_spelling_of_an_inside_address_passes(
            (first, prefix) in prop::sample::select(INSIDE),
            rest: u32,
        ) {
            let bits = u32::from_be_bytes(first) | rest >> prefix;
            let (address, [a, b, c, d]) = (Ipv4Addr::from_bits(bits), bits.to_be_bytes());
            for host in [
                format!("{address}"),
                format!("{address}."),
                format!("{bits}"),
                format!("{bits:#x}"),
                format!("0{a:o}.{b:#x}.{c}.{d}"),
                format!("{a}.{}", bits & 0xff_ffff),
                format!("public.example@{address}"),
                format!("[::ffff:{address}]"),
                format!("[64:ff9b::{address}]"),
                format!("[2002:{a:02x}{b:02x}:{c:02x}{d:02x}::]"),
            ] {
                let url = format!("https://{host}:8080/a.jpg").parse().unwrap();
                prop_assert!(Guard(is_public).check_literal(&url).is_err(), "{}", host);
            }
        }
    }
}
