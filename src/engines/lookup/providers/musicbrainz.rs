//! MusicBrainz: albums and recordings, which it searches apart.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

use super::Provider;
use crate::engines::lookup::{
    Finding, Lookup, Topic,
    finding::MAX_FINDINGS,
    json::{Fields, web_url},
    service::{Fault, ProviderRequest, Service},
};

static SERVICE: Service = Service {
    fault,
    // The limit is one request a second; the rest allows for jitter.
    ..Service::keyless(
        "MusicBrainz",
        "musicbrainz.org",
        Duration::from_millis(1100),
    )
};

pub static ALBUMS: Provider = Provider {
    service: &SERVICE,
    topics: &[Topic::Music],
    geocoder: None,
    request: |lookup| request("/ws/2/release-group", lookup),
    findings: |_, reply| findings("release-group", reply),
};

pub static RECORDINGS: Provider = Provider {
    service: &SERVICE,
    topics: &[Topic::Music],
    geocoder: None,
    request: |lookup| request("/ws/2/recording", lookup),
    findings: |_, reply| findings("recording", reply),
};

fn request(path: &'static str, lookup: &Lookup) -> ProviderRequest {
    // `dismax` reads the words as plain text, not as Lucene's syntax.
    ProviderRequest::get(path)
        .with("query", &lookup.query)
        .with("dismax", true)
        .with("limit", MAX_FINDINGS)
        .with("fmt", "json")
}

fn findings(entity: &str, reply: &Value) -> Vec<Finding> {
    let finding = |item: &Value| Finding {
        title: item.text("/title"),
        url: item
            .field("/id")
            .and_then(|id| web_url(&format!("https://musicbrainz.org/{entity}/{id}"))),
        snippet: item.text("/disambiguation"),
        source: "MusicBrainz".into(),
        attributes: [
            vec![(
                "artist".into(),
                item.each("/artist-credit", "/name").join(", "),
            )],
            item.attributes(&[
                ("kind", "/primary-type"),
                ("first released", "/first-release-date"),
                ("appears on", "/releases/0/title"),
            ]),
        ]
        .concat(),
        ..Finding::default()
    };
    reply
        .list(&format!("/{entity}s"))
        .iter()
        .map(finding)
        .collect()
}

fn fault(status: StatusCode, _: &Value) -> Option<Fault> {
    (status == StatusCode::SERVICE_UNAVAILABLE).then_some(Fault::Throttled)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_album_names_its_artists() {
        let reply = json!({ "release-groups": [{
    "id": "a1", "title": "Tides",
    "artist-credit": [{ "name": "Choir", "joinphrase": " & " }, { "name": "Band" }],
}] });
        let found = findings("release-group", &reply).remove(0);
        assert_eq!(found.attributes[0].1, "Choir, Band");
        assert_eq!(found.url.unwrap().path(), "/release-group/a1");
        assert!(findings("recording", &json!({ "count": 0, "recordings": [] })).is_empty());
    }

    #[test]
    fn unavailable_means_throttled() {
        assert_eq!(
            fault(
                StatusCode::SERVICE_UNAVAILABLE,
                &json!({ "error": "Slow down" })
            ),
            Some(Fault::Throttled)
        );
    }
}
