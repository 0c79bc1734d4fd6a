//! Google Lens through SerpApi: an upload, then a search for what was uploaded.

use serde_json::Value;

use super::serpapi;
use crate::engines::lookup::{
    Sighting,
    finding::names,
    json::Fields,
    service::{Body, Fault, ProviderRequest},
};

/// SerpApi's limit. Google Cloud Vision's is higher.
pub const MAX_REVERSE_IMAGE_BYTES: usize = 500_000;

pub fn upload(jpeg: &[u8]) -> Result<ProviderRequest, Fault> {
    if jpeg.len() > MAX_REVERSE_IMAGE_BYTES {
        return Err(Fault::Other {
            cause: "the picture is over its limit of 500 KB",
            fix: "send a smaller one",
        });
    }
    Ok(ProviderRequest::post("/image", Body::Jpeg(jpeg.to_vec())))
}

pub fn search(receipt: &Value) -> Result<ProviderRequest, Fault> {
    let id = receipt.field("/image_id").ok_or(Fault::Unreadable)?;
    Ok(serpapi::engine("google_lens").with("image_id", id))
}

pub fn sighting(reply: &Value) -> Sighting {
    let known = reply.each("/knowledge_graph", "/title");
    Sighting {
        entities: names([known, reply.each("/related_content", "/query")].concat()),
        categories: names(reply.each("/knowledge_graph", "/subtitle")),
        cues: names(reply.each("/visual_matches", "/title")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn matches_are_cues_and_related_searches_are_entities() {
        let seen = sighting(&json!({
            "related_content": [{ "query": "Moka pot" }],
            "visual_matches": [{ "title": "Steel pot" }, { "title": "steel pot" }],
        }));
        assert_eq!(seen.entities, ["Moka pot"]);
        assert_eq!(seen.cues, ["Steel pot"]);
        assert_eq!(sighting(&json!({})), Sighting::default());
    }

    #[test]
    fn a_large_picture_or_a_receipt_with_no_id_goes_no_further() {
        assert!(upload(&vec![0; MAX_REVERSE_IMAGE_BYTES + 1]).is_err());
        assert!(search(&json!({ "message": "Done" })).is_err());
    }
}
