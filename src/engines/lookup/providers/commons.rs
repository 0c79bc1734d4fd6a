//! Wikimedia Commons: free pictures, each credited as its licence asks.

use serde_json::Value;

use super::{Provider, mediawiki};
use crate::{
    base::text,
    engines::lookup::{
        Finding, Lookup, Topic, finding::MAX_FINDINGS, html, json::Fields, service::ProviderRequest,
    },
};

/// A long list of authors must not push the licence out of the credit.
const MAX_AUTHOR_CHARS: usize = 100;

pub static PROVIDER: Provider = Provider {
    service: &mediawiki::service("Wikimedia Commons", "commons.wikimedia.org"),
    topics: &[Topic::Images],
    geocoder: None,
    request,
    findings,
};

fn request(lookup: &Lookup) -> ProviderRequest {
    let words = format!("{} filetype:bitmap|drawing", lookup.query);
    mediawiki::search(&words, MAX_FINDINGS)
        .with("gsrnamespace", 6)
        .with("prop", "imageinfo")
        .with("iiprop", "url|extmetadata")
        .with("iiurlwidth", 960)
        .with(
            "iiextmetadatafilter",
            "Artist|LicenseShortName|ImageDescription",
        )
}

fn findings(_: Topic, reply: &Value) -> Vec<Finding> {
    mediawiki::pages(reply).filter_map(picture).collect()
}

fn picture(page: &Value) -> Option<Finding> {
    let info = page.list("/imageinfo").first()?;
    let licence = info.field("/extmetadata/LicenseShortName/value")?;
    let author = info
        .field("/extmetadata/Artist/value")
        .unwrap_or("Unknown author".into());
    let author = text::shorten(&text::one_line(&html::to_text(&author)), MAX_AUTHOR_CHARS);
    Some(Finding {
        title: page.text("/title").trim_start_matches("File:").into(),
        url: info.link("/descriptionurl"),
        snippet: info.text("/extmetadata/ImageDescription/value"),
        source: format!("{author}, {licence}, via Wikimedia Commons"),
        image: info.link("/thumburl"),
        attributes: vec![("author".into(), author), ("licence".into(), licence)],
        ..Finding::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_picture_is_shown_only_with_its_licence() {
        let credit = json!({
            "Artist": { "value": "<a href='//example.com'>City archive</a>" },
            "LicenseShortName": { "value": "CC BY 4.0" },
        });
        let reply = json!({ "query": { "pages": [
    { "title": "File:Tram.jpg", "imageinfo": [{ "extmetadata": credit }] },
    { "title": "File:Bus.jpg", "imageinfo": [{ "extmetadata": [] }] },
] } });
        let found = findings(Topic::Images, &reply);
        assert_eq!(found.len(), 1);
        assert_eq!(
            found[0].source,
            "City archive, CC BY 4.0, via Wikimedia Commons"
        );
        assert!(findings(Topic::Images, &json!({ "batchcomplete": true })).is_empty());
    }
}
