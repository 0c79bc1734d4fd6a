//! The Art Institute of Chicago's collection. It allows 60 requests a minute.

use std::time::Duration;

use serde_json::Value;

use super::Provider;
use crate::engines::lookup::{
    Finding, Lookup, Topic,
    finding::MAX_FINDINGS,
    json::{Fields, web_url},
    service::{ProviderRequest, Service},
};

const NAME: &str = "Art Institute of Chicago";
/// All CC0. `description` is left out because it is not.
const FIELDS: &str =
    "id,title,artist_display,date_display,medium_display,image_id,is_public_domain";

pub static PROVIDER: Provider = Provider {
    service: &Service::keyless(NAME, "api.artic.edu", Duration::from_secs(1)),
    topics: &[Topic::Artwork],
    geocoder: None,
    request,
    findings,
};

fn request(lookup: &Lookup) -> ProviderRequest {
    ProviderRequest::get("/api/v1/artworks/search")
        .with("q", &lookup.query)
        .with("limit", MAX_FINDINGS)
        .with("fields", FIELDS)
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    let pictures = reply.text("/config/iiif_url");
    let artwork = |work: &Value| Finding {
        title: work.text("/title"),
        url: work
            .count("/id")
            .and_then(|id| web_url(&format!("https://www.artic.edu/artworks/{id}"))),
        source: NAME.into(),
        image: work
            .field("/image_id")
            .filter(|_| work["is_public_domain"] == true)
            .and_then(|id| web_url(&format!("{pictures}/{id}/full/843,/0/default.jpg"))),
        attributes: work.attributes(&[
            ("artist", "/artist_display"),
            ("date", "/date_display"),
            ("medium", "/medium_display"),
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
    fn only_a_work_in_the_public_domain_has_its_picture() {
        let reply = json!({ "config": { "iiif_url": "https://www.artic.edu/iiif/2" }, "data": [
    { "id": 1, "title": "Jar", "image_id": "a", "is_public_domain": true },
    { "id": 2, "title": "Poster", "image_id": "b", "is_public_domain": false },
] });
        let found = findings(Topic::Artwork, &reply);
        assert_eq!(
            found[0].image.as_ref().unwrap().path(),
            "/iiif/2/a/full/843,/0/default.jpg"
        );
        assert_eq!(found[1].image, None);
        assert!(findings(Topic::Artwork, &json!({ "data": [] })).is_empty());
    }
}
