//! Her expressions, and the audio tags that call them up.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Face {
    #[default]
    Neutral,
    Warm,
    Happy,
    Amused,
    Curious,
    Thinking,
    Focused,
    Surprised,
    Puzzled,
    Sorry,
    Serious,
}

/// The first tag of each is its name. The rest are what models write in its place.
#[rustfmt::skip]
const TAGS: &[(Face, &[&str])] = &[
    (Face::Neutral, &["neutral", "calm", "calmly", "pause", "pauses", "short pause", "long pause", "clears throat"]),
    (Face::Warm, &["warm", "warmly", "gentle", "gently", "soft", "softly", "kind", "kindly", "friendly", "reassuring", "smiles", "smiling", "whisper", "whispers", "whispering"]),
    (Face::Happy, &["happy", "happily", "cheerful", "cheerfully", "excited", "excitedly", "delighted", "bright", "brightly", "proud"]),
    (Face::Amused, &["amused", "dry", "dryly", "wry", "playful", "playfully", "teasing", "sarcastic", "mischievously", "laugh", "laughs", "laughing", "chuckles", "giggles", "grins"]),
    (Face::Curious, &["curious", "curiously", "intrigued", "interested"]),
    (Face::Thinking, &["thinking", "thoughtful", "thoughtfully"]),
    (Face::Focused, &["focused", "confident"]),
    (Face::Surprised, &["surprised", "amazed", "impressed", "gasps"]),
    (Face::Puzzled, &["puzzled", "confused", "unsure", "hesitant"]),
    (Face::Sorry, &["sorry", "apologetic", "sad", "sadly", "sympathetic", "sigh", "sighs"]),
    (Face::Serious, &["serious", "concerned", "worried", "firm", "angry", "annoyed"]),
];

impl Face {
    /// Each tag in lower case, without its brackets.
    pub fn tags() -> impl Iterator<Item = (&'static str, Self)> {
        TAGS.iter()
            .flat_map(|(face, tags)| tags.iter().map(|tag| (*tag, *face)))
    }

    pub fn name(self) -> &'static str {
        let first = Self::tags().find(|(_, face)| *face == self);
        first.map_or("neutral", |(tag, _)| tag)
    }
}
