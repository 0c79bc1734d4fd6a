//! Wikidata: things whose name or alias matches, with or without an article.

use serde_json::Value;

use super::{Provider, mediawiki};
use crate::engines::lookup::{Finding, Lookup, Topic, json::Fields, service::ProviderRequest};

/// One-line descriptions should not crowd out fuller results.
const MAX_ITEMS: usize = 2;

pub static PROVIDER: Provider = Provider {
    service: &mediawiki::service("Wikidata", "www.wikidata.org"),
    topics: &[Topic::Web],
    geocoder: None,
    request,
    findings,
};

fn request(lookup: &Lookup) -> ProviderRequest {
    mediawiki::action("wbsearchentities")
        .with("search", &lookup.query)
        .with("language", "en")
        .with("limit", MAX_ITEMS)
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    let item = |item: &Value| Finding {
        title: item.text("/label"),
        url: item.link("/url"),
        snippet: item.text("/description"),
        source: "Wikidata (CC0)".into(),
        ..Finding::default()
    };
    reply.list("/search").iter().map(item).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_links_to_its_page() {
        let reply =
            json!({ "search": [{ "label": "kettle", "url": "//www.wikidata.org/wiki/Q7" }] });
        let url = findings(Topic::Web, &reply).remove(0).url.unwrap();
        assert_eq!(url.as_str(), "https://www.wikidata.org/wiki/Q7");
        assert!(findings(Topic::Web, &json!({ "search": [], "success": 1 })).is_empty());
    }
}
