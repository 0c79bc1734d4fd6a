//! All that people see in a message, read from Discord's JSON. A shape that is not known here costs
//! only its own part.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;
use serenity::all::Attachment;

use crate::{
    base::{
        marked_names,
        text::{counted, moment, quoted, regex},
    },
    front_ends::discord::connection::rest::Rest,
};

/// Pictures and files of one message, apart from its attachments.
const MOST_MEDIA: usize = 4;
const PNG_STICKER: u64 = 1;
const APNG_STICKER: u64 = 2;
const GIF_STICKER: u64 = 4;
const FILE_COMPONENT: u64 = 13;

static EMOJI: LazyLock<Regex> = LazyLock::new(|| regex(r" ?<a?:(\w+):(\d+)> ?"));
static TIME: LazyLock<Regex> = LazyLock::new(|| regex(r"<t:(-?\d+)(?::\w)?>"));

#[derive(Clone, Default)]
pub struct Content {
    /// What its author typed.
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// The text of its embeds, stickers, poll, components and reactions, a line each.
    pub extras: Vec<String>,
    /// The pictures and files in those.
    pub media: Vec<Media>,
    /// A sentence for each part that she cannot take in.
    pub unread: Vec<String>,
    pub embed_count: usize,
    /// It has a sticker, or is nothing but custom emoji.
    pub is_gesture: bool,
}

#[derive(Clone)]
pub struct Media {
    pub name: String,
    pub location: Location,
    pub is_picture: bool,
    /// It shows a Discord attachment, which may be one that she posted.
    pub is_attachment: bool,
}

#[derive(Clone, PartialEq)]
pub enum Location {
    Link(String),
    /// A path on Discord's media host.
    Path(String),
}

impl Media {
    pub fn link(&self, rest: &Rest) -> String {
        match &self.location {
            Location::Link(link) => link.clone(),
            Location::Path(path) => rest.media_link(path),
        }
    }
}

impl Content {
    /// Reads a message, or the snapshot of a forwarded one.
    pub fn read(message: &Value) -> Self {
        let mut content = Self::default();
        for file in items(&message["attachments"]) {
            match serde_json::from_value(file.clone()) {
                Ok(attachment) => content.attachments.push(attachment),
                Err(_) => content.cannot("An attachment came in a form that I do not know."),
            }
        }
        items(&message["embeds"]).for_each(|embed| content.embed(embed));
        items(&message["sticker_items"]).for_each(|sticker| content.sticker(sticker));
        items(&message["components"]).for_each(|component| content.component(component));
        content.poll(&message["poll"]);
        content.large_emoji(text(&message["content"]));
        let reactions = items(&message["reactions"])
            .map(|it| format!("{} {}", text(&it["emoji"]["name"]), it["count"]));
        content.line("Reactions", &Vec::from_iter(reactions).join(", "));

        if content.media.len() > MOST_MEDIA {
            let left = counted(content.media.len() - MOST_MEDIA, "more picture");
            content.cannot(&format!("I left out {left} of that message."));
            content.media.truncate(MOST_MEDIA);
        }
        content.text = spelled_out(text(&message["content"]));
        for line in &mut content.extras {
            *line = spelled_out(line);
        }
        content
    }

    pub fn file_count(&self) -> usize {
        self.attachments.len() + self.media.len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty() && self.extras.is_empty() && self.file_count() + self.unread.len() == 0
    }

    fn embed(&mut self, embed: &Value) {
        self.embed_count += 1;
        let kind = match text(&embed["type"]) {
            "image" => "Picture link",
            "gifv" => "GIF",
            "poll_result" => "Result of a poll",
            "rich" | "" => "Embed",
            _ => "Link preview",
        };
        let link = text(&embed["url"]);
        self.extras.push(format!("{kind}: {link}").trim().into());
        self.line("Site", text(&embed["provider"]["name"]));
        let author = &embed["author"];
        self.line("By", &spaced([&author["name"], &author["url"]]));
        self.line("Title", text(&embed["title"]));
        self.line("", text(&embed["description"]));
        for field in items(&embed["fields"]) {
            self.line(text(&field["name"]), text(&field["value"]));
        }
        self.line("Footer", text(&embed["footer"]["text"]));
        self.line("Dated", text(&embed["timestamp"]));
        items(&embed["components"]).for_each(|component| self.component(component));
        for picture in [&embed["image"], &embed["thumbnail"]] {
            self.picture(picture);
        }
        if kind == "GIF" && !is_animated(&embed["thumbnail"]) {
            self.cannot("Discord sends that GIF as a video, so I saw at most one frame of it.");
        } else if kind != "GIF" && embed["video"].is_object() {
            let title = embed["title"].as_str().unwrap_or(link);
            self.unread.push(video(title));
        }
    }

    fn sticker(&mut self, sticker: &Value) {
        let name = text(&sticker["name"]);
        self.is_gesture = true;
        self.line("Sticker", name);
        let extension = match sticker["format_type"].as_u64() {
            Some(GIF_STICKER) => "gif",
            Some(PNG_STICKER | APNG_STICKER) => "png",
            _ => {
                let name = quoted(name);
                return self.cannot(&format!("I know the sticker {name} only by its name."));
            }
        };
        if let Ok(id) = text(&sticker["id"]).parse::<u64>() {
            let path = format!("stickers/{id}.{extension}");
            self.own_picture(format!("sticker {name}"), path);
        }
    }

    /// Discord draws emoji large when they stand alone. Among words, their names are enough.
    fn large_emoji(&mut self, typed: &str) {
        let is_bare = |rest: &str| rest.split_whitespace().all(|word| word.starts_with("<@"));
        if typed.contains('<') && is_bare(&EMOJI.replace_all(typed, " ")) {
            for emoji in EMOJI.captures_iter(typed) {
                self.is_gesture = true;
                let path = format!("emojis/{}.webp?animated=true", &emoji[2]);
                self.own_picture(format!("emoji {}", &emoji[1]), path);
            }
        }
    }

    fn poll(&mut self, poll: &Value) {
        let results = &poll["results"];
        let title = match results["is_finalized"] == true {
            true => "Closed poll",
            false => "Poll",
        };
        self.line(title, text(&poll["question"]["text"]));
        for answer in items(&poll["answers"]) {
            let media = &answer["poll_media"];
            // An answer with no votes is not among the counts.
            let count = items(&results["answer_counts"])
                .find(|count| count["id"] == answer["answer_id"])
                .and_then(|count| count["count"].as_u64());
            let votes = match results.is_object() {
                true => counted(count.unwrap_or(0) as usize, "vote"),
                false => "votes not known".to_owned(),
            };
            let answer = spaced([&media["emoji"]["name"], &media["text"]]);
            self.line("Answer", &format!("{answer} ({votes})"));
        }
        if poll["allow_multiselect"] == true {
            self.line("", "Each voter may choose several answers.");
        }
        self.line("Voting ends", text(&poll["expiry"]));
    }

    /// It goes by fields and not by type, so that a new kind of component still gives its text.
    fn component(&mut self, part: &Value) {
        self.line("", text(&part["content"]));
        let label = spaced([&part["emoji"]["name"], &part["label"], &part["url"]]);
        let kind = match part["value"].is_string() {
            true => "Choice",
            false => "Button",
        };
        self.line(kind, &label);
        self.line("Menu", text(&part["placeholder"]));
        self.line("", text(&part["description"]));
        self.picture(&part["media"]);
        if part["type"] == FILE_COMPONENT {
            self.linked(&part["file"], part["name"].as_str(), false);
        }
        let lists = ["components", "items", "options"].map(|list| items(&part[list]));
        let single = ["accessory", "component"].map(|field| &part[field]);
        for child in lists.into_iter().flatten().chain(single) {
            if child.is_object() {
                self.component(child);
            }
        }
    }

    fn picture(&mut self, picture: &Value) {
        self.line("Picture's description", text(&picture["description"]));
        self.linked(picture, None, true);
    }

    /// Discord's copy is taken, since the original's host would learn the owner's address.
    fn linked(&mut self, media: &Value, name: Option<&str>, is_picture: bool) {
        let Some(original) = media["url"].as_str().or(media["proxy_url"].as_str()) else {
            return;
        };
        let path = original.split(['?', '#']).next().unwrap_or_default();
        let name = name.or(path.rsplit('/').find(|part| !part.is_empty()));
        let name = name.unwrap_or("picture").to_owned();
        let is_attached = |file: &Attachment| {
            media["attachment_id"] == file.id.to_string()
                || file.url.split('?').next() == Some(path)
        };
        if self.attachments.iter().any(is_attached) {
            return;
        }
        if text(&media["content_type"]).starts_with("video/") {
            return self.unread.push(video(&name));
        }
        // The proxy serves only pictures and videos.
        let proxied = media["proxy_url"].as_str().filter(|_| is_picture);
        self.add(Media {
            name,
            location: Location::Link(proxied.unwrap_or(original).to_owned()),
            is_picture,
            is_attachment: path.contains("attachments/"),
        });
    }

    fn own_picture(&mut self, name: String, path: String) {
        self.add(Media {
            name,
            location: Location::Path(path),
            is_picture: true,
            is_attachment: false,
        });
    }

    fn add(&mut self, media: Media) {
        if self.media.iter().all(|it| it.location != media.location) {
            self.media.push(media);
        }
    }

    fn line(&mut self, label: &str, text: &str) {
        match (label, text) {
            (_, "") => {}
            ("", text) => self.extras.push(text.to_owned()),
            (label, text) => self.extras.push(format!("{label}: {text}")),
        }
    }

    fn cannot(&mut self, sentence: &str) {
        self.unread.push(sentence.to_owned());
    }
}

/// By the type that Discord gave it, for a file that has not been downloaded.
pub fn is_picture(file: &Attachment) -> bool {
    has_type(file, "image/")
}

pub fn has_type(file: &Attachment, start: &str) -> bool {
    file.content_type
        .as_ref()
        .is_some_and(|kind| kind.starts_with(start))
}

/// The sentence for a video in an embed or a component.
fn video(name: &str) -> String {
    format!(
        "{} is a video, which I can watch only as an attached file.",
        quoted(name)
    )
}

/// Custom emoji by their names, and times with their offset, as the reader may be in another zone.
pub fn spelled_out(text: &str) -> String {
    if !text.contains('<') {
        return text.to_owned();
    }
    let time = |found: &Captures| {
        let time = found[1].parse().ok().map(jiff::Timestamp::from_second);
        let time = time.and_then(Result::ok);
        time.map_or_else(|| found[0].to_owned(), moment)
    };
    let text = EMOJI.replace_all(text, |found: &Captures| marked_names::emoji(&found[1]));
    TIME.replace_all(&text, time).into_owned()
}

fn is_animated(picture: &Value) -> bool {
    const IS_ANIMATED: u64 = 1 << 5;
    picture["flags"].as_u64().unwrap_or(0) & IS_ANIMATED != 0
}

fn spaced<const N: usize>(values: [&Value; N]) -> String {
    let words = values.into_iter().map(text).filter(|it| !it.is_empty());
    Vec::from_iter(words).join(" ")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of an array that may be absent.
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
