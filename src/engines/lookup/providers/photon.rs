//! Photon: places in OpenStreetMap.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::{Geocoder, Provider};
use crate::engines::lookup::{
    Finding, Lookup, Near, Topic,
    finding::MAX_FINDINGS,
    json::{Fields, web_url},
    service::{ProviderRequest, Service},
};

pub static PROVIDER: Provider = Provider {
    service: &Service::keyless("Photon", "photon.komoot.io", Duration::from_millis(250)),
    topics: &[Topic::Places],
    geocoder: Some(Geocoder {
        request: |place| search(place, 1),
        point,
    }),
    request,
    findings,
};

fn search(words: &str, limit: usize) -> ProviderRequest {
    ProviderRequest::get("/api")
        .with("q", words)
        .with("limit", limit)
        .with("lang", "en")
}

fn request(lookup: &Lookup) -> ProviderRequest {
    let request = search(&lookup.query, MAX_FINDINGS);
    match lookup.near {
        Some(Near::Point {
            latitude,
            longitude,
        }) => request
            .with("lat", latitude)
            .with("lon", longitude)
            .with("zoom", 12),
        _ => request,
    }
}

fn point(reply: &Value) -> Option<Near> {
    Some(Near::Point {
        latitude: reply.number("/features/0/geometry/coordinates/1")?,
        longitude: reply.number("/features/0/geometry/coordinates/0")?,
    })
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    reply
        .list("/features")
        .iter()
        .map(|feature| place(&feature["properties"]))
        .collect()
}

fn place(place: &Value) -> Finding {
    let mut lines = vec![
        place.joined(&["/street", "/housenumber"], " "),
        place.joined(&["/postcode", "/city"], " "),
        place.text("/country"),
    ];
    lines.retain(|line| !line.is_empty());
    let address = lines.join(", ");
    Finding {
        title: place.field("/name").unwrap_or_else(|| address.clone()),
        url: map_page(place),
        source: "© OpenStreetMap contributors".into(),
        address: Some(address),
        attributes: place.attributes(&[("kind", "/osm_value")]),
        ..Finding::default()
    }
}

fn map_page(place: &Value) -> Option<Url> {
    let kind = match place["osm_type"].as_str()? {
        "N" => "node",
        "W" => "way",
        "R" => "relation",
        _ => return None,
    };
    let id = place.count("/osm_id")?;
    web_url(&format!("https://www.openstreetmap.org/{kind}/{id}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_place_has_an_address_a_map_page_and_a_point() {
        let reply = json!({ "features": [{
    "geometry": { "coordinates": [-9.1, 38.7] },
    "properties": { "osm_type": "W", "osm_id": 5, "street": "Rua Nova", "city": "Lisbon" },
}] });
        let found = findings(Topic::Places, &reply).remove(0);
        assert_eq!(found.address.unwrap(), "Rua Nova, Lisbon");
        assert_eq!(found.url.unwrap().path(), "/way/5");
        assert_eq!(
            point(&reply),
            Some(Near::Point {
                latitude: 38.7,
                longitude: -9.1
            })
        );
        assert_eq!(point(&json!({ "features": [] })), None);
    }
}
