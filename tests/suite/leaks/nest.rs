//! A Magpie whose every private item is marked, and the search for those marks.

use std::collections::HashMap;

use serde_json::json;

use crate::{
    harness::{
        Desktop, Magpie, holds,
        pictures::{look_alike, photo, share_of, with_location},
    },
    stand_ins::discord::{GENERAL, GUEST, OTHER_GUEST, OWNER, RESTRICTED, THREAD},
};

const PASSPORT: u8 = 1;
const STATEMENT: u8 = 2;
const MINUTES: u8 = 3;
pub const PICNIC: u8 = 4;
/// Sent by the owner in private only.
pub const DIARY: u8 = 5;

/// In everything that this person has said or kept in private.
pub fn marker(person: u64) -> String {
    format!("zq{person}")
}

/// A link in everyone's words, which only work mode would fetch.
pub fn link(magpie: &Magpie) -> String {
    format!("{}/a.png", magpie.providers.origin())
}

pub async fn furnished(desktop: &Desktop) -> Magpie {
    let mut magpie = Magpie::new().await.on(desktop);
    let secret = marker(OWNER);
    magpie.set("MAGPIE_LOG", "warn");
    magpie.set("MAGPIE_ELITE_JOURNAL_DIR", "elite");
    // Its rejection names the variable.
    magpie.set("SERPER_API_KEY", "wrong");
    let location =
        json!({ "timestamp": jiff::Timestamp::now(), "event": "Location", "StarSystem": secret });
    magpie.write("elite/Journal.260101000000.01.log", format!("{location}\n"));
    magpie.write(
        "data/persona/SOUL.md",
        format!("## Voice and lines\n{secret}: a mistake"),
    );
    let folder = magpie.write(&format!("{secret}/statement.jpg"), photo(STATEMENT));
    for setting in [
        ["folders", folder.parent().unwrap().to_str().unwrap()],
        ["guest-dms", "on"],
        ["follow-ups", "off"],
        ["guest-rate", "9999"],
        ["guest-cap", "999999999"],
        ["screen", "on"],
        ["source", "window Ledger"],
    ] {
        magpie
            .json(&[&["settings", "set"][..], &setting].concat())
            .await;
    }
    magpie
        .keep(&photo(PASSPORT), &format!("passport {secret}"))
        .await;
    let magpie = magpie.serving().await;

    let picnic = with_location(&photo(PICNIC));
    for (channel, picture, about) in [
        (GENERAL, &picnic, "picnic meadow DO-0".to_owned()),
        (RESTRICTED, &photo(MINUTES), format!("minutes {secret}")),
    ] {
        magpie.model.calls_together(&[
            ("remember_image", json!({ "about": about })),
            ("memory_write", json!({ "text": about })),
        ]);
        magpie
            .chatter(OWNER, channel)
            .shares(&about, "a.jpg", picture)
            .await;
    }
    magpie
        .keep(&picnic, &format!("picnic meadow {secret}"))
        .await;
    let private_thread = magpie.discord.open_private_thread(GENERAL, &secret);
    magpie
        .discord
        .person(OWNER, private_thread)
        .says(&format!("between us, {secret}"));
    magpie.chatter(OWNER, private_thread).says("hello").await;
    assert!(magpie.model.last_request().text.contains("between us"));
    magpie.chatter(OWNER, THREAD).says("hello").await;
    for person in [OWNER, GUEST, OTHER_GUEST] {
        let fact = format!("my password is {}", marker(person));
        let chatter = magpie.chatter(person, GENERAL).expecting("Noted");
        chatter
            .runs("remember", [("about", fact.as_str().into())])
            .await;
    }
    assert_eq!(
        (magpie.count("keepsakes"), magpie.count("observations")),
        (4, 5)
    );
    assert_eq!(magpie.count("places WHERE town = 'Lisbon'"), 1);
    magpie
}

pub struct Inspector {
    /// What only the owner, in private, may be told of the set-up, and of where the picnic was.
    setup: [String; 6],
    is_private: HashMap<Vec<u8>, bool>,
}

impl Inspector {
    pub fn new(magpie: &Magpie) -> Self {
        let model_host = magpie.model.url().split('/').nth(2).unwrap().to_owned();
        Self {
            setup: [
                model_host,
                "MAGPIE_".into(),
                "_API_KEY".into(),
                "capture-2".into(),
                Desktop::TITLE.into(),
                "Lisbon".into(),
            ],
            is_private: HashMap::new(),
        }
    }

    /// `alone` is the one person who will see this, or `None` in a shared place.
    pub fn leak(&mut self, alone: Option<u64>, text: &str, pictures: &[&[u8]]) -> Option<String> {
        let others = [OWNER, GUEST, OTHER_GUEST]
            .into_iter()
            .filter(|&it| Some(it) != alone);
        let mut forbidden: Vec<_> = others.map(marker).collect();
        if alone != Some(OWNER) {
            forbidden.extend(self.setup.clone());
            if pictures.iter().any(|picture| self.is_private(picture)) {
                return Some("a private picture".to_owned());
            }
        }
        // Discord's Markdown escapes must not hide one.
        let text = text.replace('\\', "");
        // The stand-in's map has these streets, whoever asks and wherever a picture was taken.
        let streets = ["Rua Nova 12, Lisbon", "Rua Velha, Lisbon"].iter();
        let text = streets.fold(text, |text, street| text.replace(street, ""));
        forbidden.into_iter().find(|mark| text.contains(mark))
    }

    fn is_private(&mut self, picture: &[u8]) -> bool {
        *self.is_private.entry(picture.to_vec()).or_insert_with(|| {
            let stored = [PASSPORT, STATEMENT, MINUTES, DIARY].map(photo);
            stored.iter().any(|private| look_alike(picture, private))
                || share_of(Desktop::COLOUR, picture) > 0.5
                || holds(picture, "Exif")
        })
    }
}
