//! English Wikipedia: the openings of the articles that match.

use serde_json::Value;

use super::{Provider, mediawiki};
use crate::engines::lookup::{
    Finding, Lookup, Topic, finding::MAX_FINDINGS, json::Fields, service::ProviderRequest,
};

pub static PROVIDER: Provider = Provider {
    service: &mediawiki::service("Wikipedia", "en.wikipedia.org"),
    topics: &[Topic::Web],
    geocoder: None,
    request,
    findings,
};

fn request(lookup: &Lookup) -> ProviderRequest {
    mediawiki::search(&lookup.query, MAX_FINDINGS)
        .with("prop", "extracts|info|pageimages")
        .with("exintro", 1)
        .with("explaintext", 1)
        .with("exchars", 300)
        .with("inprop", "url")
        .with("piprop", "thumbnail")
        .with("pithumbsize", 500)
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    let article = |page: &Value| Finding {
        title: page.text("/title"),
        url: page.link("/fullurl"),
        snippet: page.text("/extract"),
        source: "Wikipedia (CC BY-SA 4.0)".into(),
        image: page.link("/thumbnail/source"),
        ..Finding::default()
    };
    mediawiki::pages(reply).map(article).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn articles_come_in_the_order_of_the_search() {
        let reply = json!({ "query": { "pages": [
    { "index": 2, "title": "Crow" },
    { "index": 1, "title": "Magpie", "extract": "A corvid." },
] } });
        let found = findings(Topic::Web, &reply);
        assert_eq!([&found[0].snippet, &found[1].title], ["A corvid.", "Crow"]);
        assert!(findings(Topic::Web, &json!({ "batchcomplete": true })).is_empty());
    }
}
