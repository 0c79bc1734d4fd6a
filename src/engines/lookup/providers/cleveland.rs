//! The Cleveland Museum of Art's open access collection.

use std::time::Duration;

use serde_json::Value;

use super::Provider;
use crate::engines::lookup::{
    Finding, Lookup, Topic,
    finding::MAX_FINDINGS,
    json::Fields,
    service::{ProviderRequest, Service},
};

const NAME: &str = "Cleveland Museum of Art";

pub static PROVIDER: Provider = Provider {
    service: &Service::keyless(
        NAME,
        "openaccess-api.clevelandart.org",
        Duration::from_millis(250),
    ),
    topics: &[Topic::Artwork],
    geocoder: None,
    request,
    findings,
};

fn request(lookup: &Lookup) -> ProviderRequest {
    ProviderRequest::get("/api/artworks/")
        .with("q", &lookup.query)
        .with("limit", MAX_FINDINGS)
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    let artwork = |work: &Value| Finding {
        title: work.text("/title"),
        url: work.link("/url"),
        snippet: work.text("/description"),
        source: NAME.into(),
        image: work
            .link("/images/web/url")
            .filter(|_| work["share_license_status"] == "CC0"),
        attributes: work.attributes(&[
            ("artist", "/creators/0/description"),
            ("date", "/creation_date"),
            ("medium", "/technique"),
        ]),
        ..Finding::default()
    };
    reply.list("/data").iter().map(artwork).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_cc0_work_has_its_picture() {
        let images = json!({ "web": { "url": "https://example.com/a.jpg" } });
        let reply = json!({ "data": [
    { "title": "Bowl", "share_license_status": "CC0", "images": images, "creators": [] },
    { "title": "Print", "share_license_status": "Copyrighted", "images": images },
] });
        let found = findings(Topic::Artwork, &reply);
        assert!(found[0].image.is_some() && found[1].image.is_none());
        assert!(findings(Topic::Artwork, &json!({ "data": [] })).is_empty());
    }
}
