//! What is asked.

use crate::base::text;

/// Under the shortest limits among the providers: Wikidata's 250 characters and Brave's 50 words.
const MAX_CHARS: usize = 200;
const MAX_WORDS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Web,
    Images,
    Videos,
    Places,
    Price,
    Reviews,
    Music,
    Artwork,
    Trends,
}

impl Topic {
    pub const ALL: [Self; 9] = [
        Self::Web,
        Self::Images,
        Self::Videos,
        Self::Places,
        Self::Price,
        Self::Reviews,
        Self::Music,
        Self::Artwork,
        Self::Trends,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub enum Near {
    Place(String),
    Point { latitude: f64, longitude: f64 },
}

#[derive(Clone, Debug)]
pub struct Lookup {
    pub topic: Topic,
    pub query: String,
    /// Sent only for [`Topic::Places`].
    pub near: Option<Near>,
}

impl Lookup {
    /// The lookup as it may leave the machine.
    pub(super) fn bounded(&self) -> Self {
        let near = self.near.as_ref().filter(|_| self.topic == Topic::Places);
        Self {
            topic: self.topic,
            query: words(&self.query),
            near: near.and_then(Near::bounded),
        }
    }

    /// The words for a provider that searches Google.
    pub(super) fn google_words(&self) -> String {
        let query = &self.query;
        match (self.topic, &self.near) {
            (Topic::Places, Some(Near::Place(place))) => format!("{query} near {place}"),
            (Topic::Reviews, _) if !query.to_lowercase().contains("review") => {
                format!("{query} review")
            }
            _ => query.clone(),
        }
    }

    /// The point as Google Maps writes it, zoomed to a district.
    pub(super) fn google_viewport(&self) -> Option<String> {
        match self.near {
            Some(Near::Point {
                latitude,
                longitude,
            }) => Some(format!("@{latitude},{longitude},14z")),
            _ => None,
        }
    }

    #[cfg(test)]
    pub(super) fn of(topic: Topic, query: &str) -> Self {
        Self {
            topic,
            query: query.into(),
            near: None,
        }
    }
}

impl Near {
    fn bounded(&self) -> Option<Self> {
        // About a kilometre: enough to bias a search, too little to give away a doorstep.
        let coarse = |degrees: f64| (degrees * 100.0).round() / 100.0;
        match *self {
            Self::Place(ref place) => Some(words(place))
                .filter(|it| !it.is_empty())
                .map(Self::Place),
            Self::Point {
                latitude,
                longitude,
            } => (latitude.abs() <= 90.0 && longitude.abs() <= 180.0).then(|| Self::Point {
                latitude: coarse(latitude),
                longitude: coarse(longitude),
            }),
        }
    }
}

fn words(text: &str) -> String {
    let line: String = text::one_line(text).chars().take(MAX_CHARS).collect();
    let words: Vec<_> = line.split_whitespace().take(MAX_WORDS).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_leaves_coarsely_and_only_to_find_places() {
        let sent = |topic, latitude| {
            let near = Some(Near::Point {
                latitude,
                longitude: -9.13934,
            });
            Lookup {
                near,
                ..Lookup::of(topic, "tea")
            }
            .bounded()
            .google_viewport()
        };
        assert_eq!(sent(Topic::Places, 38.72231).unwrap(), "@38.72,-9.14,14z");
        assert_eq!(sent(Topic::Places, f64::NAN), None);
        assert_eq!(sent(Topic::Web, 38.72231), None);
    }
}
