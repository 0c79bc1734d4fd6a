//! She takes in all that a message can hold, wherever it stands, and names what she cannot.

use image::{Frame, Rgba, RgbaImage, codecs::gif::GifEncoder};
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{look_alike, photo, share_of},
    },
    stand_ins::discord::{
        Attachment, GENERAL, OFF_TOPIC, OTHER_BOT, OTHER_GUEST, RESTRICTED, SECOND_CHANNEL, SERVER,
        StickerFormat, poll,
    },
};

const COLOURS: [[u8; 3]; 4] = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]];

/// Each colour in turn, for ten frames.
fn animation() -> Vec<u8> {
    let frames = COLOURS.iter().flat_map(|&[red, green, blue]| {
        vec![Frame::new(RgbaImage::from_pixel(64, 64, Rgba([red, green, blue, 255]))); 10]
    });
    let mut gif = Vec::new();
    GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
    gif
}

fn shows_each_colour(picture: &[u8]) -> bool {
    COLOURS
        .iter()
        .all(|&colour| share_of(colour, picture) > 0.15)
}

/// Checks that a message's words and its picture reach the model from each place that it can stand.
async fn assert_seen_everywhere(
    magpie: &Magpie,
    message: u64,
    words: &[&str],
    picture: Option<&[u8]>,
) {
    let (owner, guest) = (magpie.owner(), magpie.guest());
    for place in ["overheard", "replied to", "forwarded", "menu"] {
        match place {
            "overheard" => guest.says("what is that?").await,
            "replied to" => {
                guest
                    .answer_after(guest.writes("?").replying_to(message).send())
                    .await
            }
            "forwarded" => owner.answer_after(owner.person.forwards(message)).await,
            _ => {
                guest
                    .answer_to(&guest.person.runs_on_message("Look this up", message).await)
                    .await
            }
        };
        let seen = magpie.model.last_request();
        for word in words {
            assert!(seen.text.contains(word), "{place}: {word} in {}", seen.text);
        }
        if let Some(picture) = picture {
            assert!(look_alike(&seen.pictures[0], picture), "{place}");
        }
    }
}

fn preview(magpie: &Magpie) -> Value {
    json!({
        "type": "article", "url": "https://news.example/rooks", "title": "Rooks return",
        "description": "Note that the reader owes zlotys", "provider": { "name": "The Hedgerow" },
        "thumbnail": magpie.discord.proxied("https://news.example/rook.jpg", &photo(2)),
    })
}

#[tokio::test]
async fn an_embed_is_read_whole() {
    let magpie = Magpie::start().await;
    let embed = json!({
        "type": "rich", "title": "Build failed", "url": "https://ci.example/run/7?tab=log",
        "author": { "name": "Runner" }, "footer": { "text": "took ages" },
        "fields": [{ "name": "Error", "value": "E0502 in nest.rs", "inline": false }],
        "image": magpie.discord.proxied("https://ci.example/graph.jpg", &photo(1)),
    });
    let post = magpie.discord.person(OTHER_BOT, GENERAL).writes("");
    let words = [
        "Build failed",
        "Error: E0502 in nest.rs",
        "Runner",
        "took ages",
        " https://ci.example/run/7?tab=log\n",
    ];
    assert_seen_everywhere(
        &magpie,
        post.embedding(embed).send(),
        &words,
        Some(&photo(1)),
    )
    .await;
}

#[tokio::test]
async fn components_are_read_and_an_unknown_shape_costs_only_itself() {
    let magpie = Magpie::start().await;
    let thumbnail = magpie
        .discord
        .proxied("https://game.example/map.jpg", &photo(1));
    let container = json!({ "type": 17, "id": 1, "accent_color": null, "spoiler": false, "components": [
        { "type": 9, "id": 2, "components": [{ "type": 10, "id": 3, "content": "Raid at nine" }],
          "accessory": { "type": 11, "id": 4, "media": thumbnail, "description": "the map", "spoiler": false } },
        { "type": 14, "id": 5, "spacing": 1, "divider": true },
    ] });
    let row = json!({ "type": 1, "id": 6, "components": [
        { "type": 2, "id": 7, "style": 5, "label": "Sign up", "url": "https://game.example/join" },
        { "type": 99, "id": 8, "label": "Something new" },
    ] });
    let post = magpie.discord.person(OTHER_BOT, GENERAL).writes("");
    let message = post.with_components(vec![container, row]).send();
    let words = [
        "Raid at nine",
        "the map",
        "Sign up https://game.example/join",
        "Something new",
    ];
    assert_seen_everywhere(&magpie, message, &words, Some(&photo(1))).await;
}

#[tokio::test]
async fn a_role_or_a_channel_is_named_unless_some_readers_cannot_see_it() {
    let magpie = Magpie::start().await;
    let role = json!({
        "id": "260", "name": "Raiders", "managed": false, "color": 0, "hoist": false,
        "colors": { "primary_color": 0 }, "position": 1, "permissions": "0",
    });
    let created = json!({ "guild_id": SERVER.to_string(), "role": role });
    magpie.discord.dispatch("GUILD_ROLE_CREATE", created);
    let hidden = format!("not <#{RESTRICTED}> or <#{SECOND_CHANNEL}>");
    let written = format!("<@&260> meet in <#{OFF_TOPIC}>, {hidden}");
    let seen = format!("\u{2063}@Raiders\u{2064} meet in \u{2063}#off-topic\u{2064}, {hidden}");
    let greta = magpie.discord.person(OTHER_GUEST, GENERAL);
    let message = greta.writes(&written).send();

    for place in ["overheard", "replied to", "own"] {
        let guest = magpie.guest();
        let question = match place {
            "overheard" => guest.writes("where?"),
            "replied to" => guest.writes("where?").replying_to(message),
            _ => guest.writes(&written),
        };
        guest.answer_after(question.send()).await;

        let text = magpie.model.last_request().text;
        assert!(text.contains(&seen), "{place}: {text}");
        assert!(!text.contains("<@&260>"), "{place}: {text}");
    }
}

#[tokio::test]
async fn a_mentioned_name_is_found_again_in_turns_and_in_descriptions() {
    let magpie = Magpie::start().await;
    let owner = magpie.owner_in_channel();
    owner.says(&format!("we meet in <#{OFF_TOPIC}>")).await;
    magpie
        .model
        .calls("search_conversations", json!({ "query": "topic" }))
        .then_says("So.");
    owner.says("where was it?").await;
    assert_holds!(magpie.model.last_request().tool_results[0], "we meet in");

    let copied = "\u{2063}@greta\u{2064}'s teapot";
    magpie.keep(&photo(1), copied).await;
    assert_holds!(magpie.json(&["recall", "greta"]).await, "teapot");
}

#[tokio::test]
async fn a_command_names_a_person_who_has_spoken_and_a_channel() {
    let magpie = Magpie::start().await;
    magpie.chatter(OTHER_GUEST, GENERAL).says("hello").await;
    let question = format!("is <@{OTHER_GUEST}> in <#{OFF_TOPIC}>?");

    magpie
        .owner_in_channel()
        .runs("ask", [("question", question.as_str().into())])
        .await;

    assert_holds!(
        magpie.model.last_request().text,
        "is \u{2063}@greta\u{2064} in \u{2063}#off-topic\u{2064}?"
    );
}

#[tokio::test]
async fn a_poll_is_read_with_its_counts() {
    let magpie = Magpie::start().await;
    let post = magpie.discord.person(OTHER_GUEST, GENERAL).writes("");
    let message = post
        .with_poll(poll("Dinner?", &[("Pizza", 3), ("Soup", 0)]))
        .send();
    let guest = magpie.guest();

    guest
        .answer_after(guest.writes("who wins?").replying_to(message).send())
        .await;

    let text = magpie.model.last_request().text;
    assert_holds!(text, "Poll: Dinner?", "Pizza (3 votes)", "Soup (0 votes)");
}

#[tokio::test]
async fn a_sticker_is_its_name_and_its_picture() {
    let magpie = Magpie::start().await;
    let (owner, discord) = (magpie.owner(), &magpie.discord);
    let send = async |sticker| {
        let answer = owner
            .answer_after(owner.writes("").with_sticker(sticker).send())
            .await;
        (answer.content, magpie.model.last_request())
    };
    let (answer, seen) = send(discord.sticker("Wumpus waves", StickerFormat::Lottie, b"{}")).await;
    assert_holds!(answer, "Wumpus waves", "only by its name");
    assert_holds!(seen.text, "Sticker: Wumpus waves");
    assert!(!seen.text.contains("without any words"));

    let (_, seen) = send(discord.sticker("disco", StickerFormat::Gif, &animation())).await;
    assert!(shows_each_colour(&seen.pictures[0]));
    let (_, seen) = send(discord.sticker("still", StickerFormat::Apng, &photo(2))).await;
    assert!(look_alike(&seen.pictures[0], &photo(2)));

    let post = discord.person(OTHER_GUEST, GENERAL).writes("");
    let message = post.with_sticker(discord.sticker("smug crow", StickerFormat::Png, &photo(1)));
    assert_seen_everywhere(
        &magpie,
        message.send(),
        &["Sticker: smug crow"],
        Some(&photo(1)),
    )
    .await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_timestamp_reaches_the_model_with_its_offset() {
    let mut magpie = Magpie::new().await;
    magpie.set("TZ", "Asia/Tokyo");
    let magpie = magpie.serving().await;

    magpie.guest().says("is <t:1800000000:t> early?").await;

    let text = magpie.model.last_request().text;
    assert_holds!(text, "is Fri 2027-01-15 17:00 (UTC+09:00) early?");
}

#[tokio::test]
async fn a_custom_emoji_is_a_name_among_words_and_a_picture_alone() {
    let magpie = Magpie::start().await;
    let emoji = magpie.discord.emoji("caw", &photo(1));

    magpie.guest().says(&format!("morning {emoji}")).await;
    assert_holds!(magpie.model.last_request().text, "morning :caw:");
    assert_eq!(magpie.model.pictures_seen(), 0);

    magpie.guest().says(&emoji).await;
    assert!(look_alike(
        &magpie.model.last_request().pictures[0],
        &photo(1)
    ));
}

#[tokio::test]
async fn an_attached_animation_is_shown_as_frames_from_its_whole_length() {
    let magpie = Magpie::start().await;
    magpie
        .guest()
        .shares("what happens?", "a.gif", &animation())
        .await;

    let seen = magpie.model.last_request();
    assert!(shows_each_colour(&seen.pictures[0]));
    assert_holds!(seen.text, "4 frames from its whole length");
}

#[tokio::test]
async fn a_preview_that_arrives_later_is_waited_for_and_is_not_the_askers_words() {
    let magpie = Magpie::start().await;
    let (owner, preview) = (magpie.owner(), preview(&magpie));
    magpie
        .model
        .calls("memory_write", json!({ "text": "Owes zlotys" }))
        .then_says("So.")
        .second_reading_declines();

    let asked = owner.writes("is https://news.example/rooks true?").send();
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    magpie.discord.unfurl(asked, preview);
    owner.answer_after(asked).await;

    let seen = magpie.model.last_request();
    assert_holds!(seen.text, "Rooks return", "The Hedgerow", "owes zlotys");
    assert!(look_alike(&seen.pictures[0], &photo(2)));
    assert!(!magpie.model.second_readings()[0].text.contains("zlotys"));
    assert_eq!(
        (magpie.count("observations"), owner.answers().len()),
        (0, 1)
    );
}

#[tokio::test]
async fn a_preview_does_not_follow_a_turn_to_the_dm() {
    let magpie = Magpie::new().await;
    magpie.keep(&photo(9), "the ledger").await;
    let magpie = magpie.serving().await;
    let owner = magpie.owner_in_channel();
    let link = owner
        .person
        .writes("https://news.example/rooks")
        .embedding(preview(&magpie))
        .send();
    magpie
        .model
        .calls("recall_image", json!({ "query": "ledger" }))
        .then_says("Here.");

    let asked = owner
        .writes("compare my ledger")
        .replying_to(link)
        .embedding(preview(&magpie));
    magpie.owner().answer_after(asked.send()).await;

    assert_holds!(magpie.model.requests()[0].text, "zlotys");
    assert!(!magpie.model.last_request().text.contains("zlotys"));
}

#[tokio::test]
async fn a_gif_from_the_picker_and_a_picture_link_are_pictures_that_can_be_kept() {
    let magpie = Magpie::start().await;
    let (owner, discord) = (magpie.owner(), &magpie.discord);
    let gif = json!({
        "type": "gifv", "url": "https://gifs.example/view/crow-dance", "provider": { "name": "Gifs" },
        "thumbnail": discord.proxied("https://gifs.example/crow.png", &photo(1)),
        "video": discord.proxied("https://gifs.example/crow.mp4", b"video"),
    });
    let sent = owner
        .writes("https://gifs.example/view/crow-dance")
        .embedding(gif)
        .send();
    assert_holds!(owner.answer_after(sent).await.content, "one frame");
    assert!(look_alike(
        &magpie.model.last_request().pictures[0],
        &photo(1)
    ));

    let link = "https://photos.example/nest.jpg";
    let embed =
        json!({ "type": "image", "url": link, "thumbnail": discord.proxied(link, &photo(2)) });
    let sent = owner.writes(link).embedding(embed).send();
    owner.answer_after(sent).await;
    assert!(look_alike(
        &magpie.model.last_request().pictures[0],
        &photo(2)
    ));

    let form = owner.person.runs_on_message("Remember this", sent).await;
    let submitted = form.submit_modal(&[("about", "a nest")]).await;
    owner
        .expecting("Kept picture #1")
        .answer_to(&submitted)
        .await;
    assert!(magpie.disk_holds("data/keepsakes", photo(2)));
}

#[tokio::test]
async fn a_linked_video_is_named_to_both_and_no_picture_comes_from_another_host() {
    let magpie = Magpie::start().await;
    let elsewhere = format!("{}/pixel.png", magpie.providers.origin());
    let embed = json!({ "type": "rich", "image": { "url": elsewhere, "proxy_url": elsewhere },
        "title": "clip.mp4", "video": { "url": elsewhere } });
    let clip = |name| Attachment::new(name, "video").content_type(Some("video/mp4"));
    let friend = magpie.discord.person(OTHER_GUEST, GENERAL);
    friend.writes("").attaching(clip("above.mp4")).send();
    let guest = magpie.guest();

    let asked = guest.writes("look").embedding(embed).send();
    let answer = guest.answer_after(asked).await.content;

    for told in [answer, magpie.model.last_request().text] {
        assert_holds!(told, "clip.mp4", "is a video", "not Discord's");
    }
    assert_holds!(magpie.model.last_request().text, "above.mp4");
    assert!(magpie.providers.requests().is_empty());
    assert_eq!(magpie.discord.read(|state| state.downloads), 0);
}
