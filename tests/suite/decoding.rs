//! Other people's bytes: the child that decodes them, and what keeps a guest from stalling the owner.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use image::{ImageFormat, RgbImage};
use tokio::process::{Child, Command};

use crate::{
    assert_holds,
    harness::{
        Chatter, Magpie, binary,
        pictures::{encode, look_alike, photo},
        signal,
        sounds::spoken,
    },
    stand_ins::{
        discord::{Attachment, GENERAL, GUEST, OFF_TOPIC, OTHER_GUEST, TEAM_ADMIN, THREAD, TOKEN},
        model::ScriptedModel,
    },
};

/// One colour, 12,000 by 10,000. It takes seconds to decode even in a release build.
const FLAT_AVIF: &[u8] = include_bytes!("../fixtures/120-megapixels.avif");
const MIB: usize = 1 << 20;

/// A running bot, as Linux sees it.
struct Process(Child);

impl Process {
    async fn serving(magpie: &Magpie) -> Self {
        Self::serving_by(magpie, &mut magpie.command(binary())).await
    }

    async fn serving_by(magpie: &Magpie, command: &mut Command) -> Self {
        magpie.open_server().await;
        let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
        let bot = quiet.arg("serve").spawn().unwrap();
        magpie.discord.wait_until_connected().await;
        Self(bot)
    }

    fn id(&self) -> String {
        self.0.id().unwrap().to_string()
    }

    fn peak_megabytes(&self) -> u64 {
        let status = about(&self.id(), "status");
        let peak = status.split_once("VmHWM:").unwrap().1;
        peak.split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
            * 1024
            / 1_000_000
    }

    /// Her decoding children that have put their limits on.
    fn decoders(&self) -> Vec<String> {
        let parent = format!("PPid:\t{}\n", self.id());
        let ids = fs::read_dir("/proc").unwrap().flatten();
        let ids = ids.map(|entry| entry.file_name().to_string_lossy().into_owned());
        ids.filter(|id| about(id, "status").contains(&parent))
            .filter(|id| about(id, "cmdline").contains("decode-worker"))
            .filter(|id| about(id, "status").contains("Threads:\t2"))
            .collect()
    }

    /// Waits until a child is at work on a large picture.
    async fn busy_decoder(&self, magpie: &Magpie) -> String {
        let busy = || {
            let data_pages = |id: &String| about(id, "statm").split(' ').nth(5)?.parse().ok();
            let mut decoders = self.decoders().into_iter();
            decoders.find(|id| data_pages(id) > Some(25_000_u64))
        };
        magpie.until(|| busy().is_some()).await;
        busy().unwrap()
    }
}

fn about(process: &str, file: &str) -> String {
    fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default()
}

fn sends(chatter: &Chatter, files: impl IntoIterator<Item = Attachment>) -> u64 {
    let post = chatter.writes("look");
    let post = files.into_iter().fold(post, |post, it| post.attaching(it));
    post.send()
}

/// A small picture with padding after its end.
fn heavy_photo() -> Attachment {
    let mut padded = encode(RgbImage::new(8, 8), ImageFormat::Bmp);
    padded.resize(98 * MIB, 0);
    Attachment::new("heavy.bmp", padded)
}

/// Its header promises 120 megapixels, and decoding soon finds them missing.
fn hollow_picture(name: &str) -> Attachment {
    let mut bmp = encode(RgbImage::new(8, 8), ImageFormat::Bmp);
    bmp[18..26].copy_from_slice(&[12_000_u32, 10_000].map(u32::to_le_bytes).concat());
    Attachment::new(name, bmp)
}

#[tokio::test]
async fn the_owner_does_not_wait_for_a_guests_ten_huge_pictures_and_a_reset_stops_them() {
    let magpie = Magpie::new().await;
    let bot = Process::serving(&magpie).await;
    let huge = Attachment::new("flat.avif", FLAT_AVIF);
    sends(&magpie.guest(), vec![huge; 10]);
    magpie
        .until(|| magpie.discord.read(|it| it.downloads) > 0)
        .await;

    for owner in [magpie.owner(), magpie.owner_in_channel()] {
        owner.shares("and this?", "mine.jpg", &photo(1)).await;
        let seen = magpie.model.last_request().pictures;
        assert!(look_alike(&seen[0], &photo(1)));
    }

    assert!(bot.peak_megabytes() < 300, "{} MB", bot.peak_megabytes());
    assert_eq!(magpie.model.requests().len(), 2, "the guest went first");
    let decoder = bot.busy_decoder(&magpie).await;
    magpie
        .guest()
        .expecting("forgotten")
        .runs("reset", [])
        .await;
    magpie.guest().expecting("was reset").answer_after(0).await;
    magpie.until(|| !bot.decoders().contains(&decoder)).await;
    let again = magpie.guest().shares("sorry", "small.jpg", &photo(2)).await;
    assert!(!again.content.contains("small.jpg"), "{again:?}");
}

#[tokio::test]
async fn messages_that_wait_in_line_download_nothing() {
    let magpie = Magpie::start().await;
    let _turn = magpie.model.holds();
    magpie.guest().writes("first").send();
    magpie.model.wait_for_requests(1).await;

    let heavy = heavy_photo();
    for _ in 0..8 {
        sends(&magpie.guest(), [heavy.clone(), heavy.clone()]);
    }
    let recording = magpie.guest().person.records(&spoken("hello"), 1.0);
    recording.mentioning_bot().send();
    sends(&magpie.owner_in_channel(), [heavy]);
    magpie.until(|| magpie.count("guest_turns") == 10).await;
    magpie.owner().says("are you there?").await;

    assert_eq!(magpie.discord.read(|state| state.downloads), 0);
}

#[tokio::test]
async fn several_guests_heavy_files_are_not_in_memory_together() {
    let magpie = Magpie::new().await;
    let bot = Process::serving(&magpie).await;
    let guests = [
        (GUEST, GENERAL),
        (OTHER_GUEST, OFF_TOPIC),
        (TEAM_ADMIN, THREAD),
    ];
    let guests = guests.map(|(guest, channel)| magpie.chatter(guest, channel));
    let (heavy, held) = (heavy_photo(), [(); 3].map(|()| magpie.model.holds()));

    for guest in &guests {
        sends(guest, [heavy.clone()]);
    }
    magpie.model.wait_for_requests(held.len()).await;

    assert!(bot.peak_megabytes() < 300, "{} MB", bot.peak_megabytes());
    let requests = magpie.model.requests();
    assert!(requests.iter().all(|it| it.pictures.len() == 1));
}

#[tokio::test]
async fn a_guests_pixels_are_counted_over_a_message_and_what_it_quotes() {
    let magpie = Magpie::start().await;
    let bystander = magpie.chatter(OTHER_GUEST, GENERAL).person;
    let quoted = bystander.writes("").attaching(hollow_picture("third.bmp"));
    let quoted = quoted
        .attaching(Attachment::new("small.jpg", photo(1)))
        .send();

    for (asker, is_limited) in [(magpie.guest(), true), (magpie.owner_in_channel(), false)] {
        let post = asker.writes("look").replying_to(quoted);
        let post = post.attaching(hollow_picture("first.bmp"));
        let post = post.attaching(hollow_picture("second.bmp"));
        let answer = asker.answer_after(post.send()).await;

        let request = magpie.model.last_request();
        let latest = request.text.rsplit_once("first.bmp").unwrap().1;
        for told in [&answer.content, latest] {
            let third = told
                .lines()
                .find(|line| line.contains("third.bmp"))
                .unwrap();
            assert_eq!(third.contains("300 megapixels"), is_limited, "{told}");
        }
        assert!(look_alike(&request.pictures[0], &photo(1)));
    }
}

#[tokio::test]
async fn a_guests_noisy_pictures_reach_the_model_within_six_mebibytes() {
    let magpie = Magpie::start().await;
    let noise = RgbImage::from_fn(800, 600, |x, y| {
        let seed = (y * 800 + x).wrapping_mul(0x9E37_79B9);
        let [red, green, blue, _] = (seed ^ seed >> 15).wrapping_mul(0x85EB_CA6B).to_be_bytes();
        image::Rgb([red, green, blue])
    });
    let noise = Attachment::new("noise.bmp", encode(noise, ImageFormat::Bmp));

    let guest = magpie.guest();
    guest.answer_after(sends(&guest, vec![noise; 10])).await;

    let pictures = magpie.model.last_request().pictures;
    assert_eq!(pictures.len(), 10);
    assert!(pictures.concat().len() <= 6 * MIB);
}

#[tokio::test]
async fn a_guests_decoder_is_confined_and_is_replaced_when_it_dies() {
    let magpie = Magpie::new().await;
    let bot = Process::serving(&magpie).await;
    let guest = magpie.guest();
    let files = [("flat.avif", FLAT_AVIF), ("next.jpg", &photo(1))];
    let message = sends(&guest, files.map(|(name, it)| Attachment::new(name, it)));
    let decoder = bot.busy_decoder(&magpie).await;

    let environment = about(&decoder, "environ");
    assert!(environment.contains("PATH=") && !environment.contains("MAGPIE_"));
    assert!(!environment.contains(TOKEN) && !environment.contains(ScriptedModel::KEY));
    assert_holds!(about(&decoder, "limits"), "1073741824");
    let niceness = |id: &str| about(id, "stat").split(' ').nth(18)?.parse::<i32>().ok();
    assert!(niceness(&decoder) > niceness(&bot.id()).min(Some(18)));
    signal("-KILL", &decoder);

    let answer = guest.answer_after(message).await;
    let request = magpie.model.last_request();
    for told in [answer.content, request.text] {
        assert_holds!(told, "flat.avif", "the decoder stopped", "SIGKILL");
    }
    assert!(look_alike(&request.pictures[0], &photo(1)));
    magpie.until(|| bot.decoders().is_empty()).await;
}

#[tokio::test]
async fn a_picture_that_needs_too_much_memory_is_named_and_she_carries_on() {
    let magpie = Magpie::new().await;
    let mut limited = magpie.command("prlimit");
    let _bot = Process::serving_by(&magpie, limited.arg("--data=300000000").arg(binary())).await;
    let owner = magpie.owner();

    let files = [
        hollow_picture("big.bmp"),
        Attachment::new("next.jpg", photo(1)),
    ];
    let answer = owner.answer_after(sends(&owner, files)).await;

    let request = magpie.model.last_request();
    for told in [answer.content, request.text] {
        assert_holds!(told, "big.bmp", "needs more memory");
    }
    assert!(look_alike(&request.pictures[0], &photo(1)));
}

#[tokio::test]
#[ignore = "waits out the deadline of a minute"]
async fn a_picture_that_overruns_is_named_and_its_decoder_killed() {
    let magpie = Magpie::new().await;
    let bot = Process::serving(&magpie).await;
    let message = sends(&magpie.guest(), [Attachment::new("flat.avif", FLAT_AVIF)]);
    let decoder = bot.busy_decoder(&magpie).await;
    signal("-STOP", &decoder);

    let answer = magpie.guest().answer_after(message).await;

    for told in [answer.content, magpie.model.last_request().text] {
        assert_holds!(told, "flat.avif", "over 60 seconds");
    }
    magpie.until(|| !bot.decoders().contains(&decoder)).await;
}

#[tokio::test]
async fn pictures_are_read_after_an_upgrade_replaces_her_binary() {
    let magpie = Magpie::new().await;
    let folder = tempfile::tempdir_in(binary().parent().unwrap()).unwrap();
    let installed = folder.path().join("magpie");
    fs::hard_link(binary(), &installed).unwrap();
    let _bot = Process::serving_by(&magpie, &mut magpie.command(&installed)).await;
    fs::remove_file(&installed).unwrap();
    fs::write(&installed, "another version").unwrap();

    magpie.owner().shares("", "a.jpg", &photo(1)).await;

    assert_eq!(magpie.model.pictures_seen(), 1);
}

#[tokio::test]
async fn no_program_that_she_runs_inherits_a_secret() {
    let mut magpie = Magpie::new().await;
    let programs = ["MAGPIE_TESSERACT", "MAGPIE_ESPEAK", "MAGPIE_CAPTURE_WORKER"];
    for variable in programs {
        let spy = magpie.write(variable, "#!/bin/sh\nenv > \"$0.seen\"\nexit 1\n");
        fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
        magpie.set(variable, spy.display());
    }
    magpie.set("MAGPIE_LOCAL_MODELS", magpie.path("tmp").display());
    magpie.set("DATABASE_URL", "postgres://ada:hunter2@localhost");
    magpie.set("TESSDATA_PREFIX", "languages");

    magpie.run(&["doctor"], "").await;

    for variable in programs {
        let seen = magpie.path(variable).with_extension("seen");
        let seen = fs::read_to_string(seen).expect(variable);
        assert_holds!(seen, "TESSDATA_PREFIX=languages");
        for secret in [TOKEN, ScriptedModel::KEY, "hunter2"] {
            assert!(!seen.contains(secret), "{variable} got {secret}");
        }
    }
}

#[tokio::test]
async fn ten_searches_at_once_in_a_guests_large_file_take_no_memory_to_speak_of() {
    let magpie = Magpie::new().await;
    let bot = Process::serving(&magpie).await;
    // Words lie across every edge of the pieces in which it is searched.
    let (line, lines) = (
        "The Disk\nis full, and nothing else is known about it\n",
        190_000,
    );
    let log = line.repeat(lines);
    magpie.guest().shares("why?", "a.log", log.as_bytes()).await;
    let before = bot.peak_megabytes();

    let find = (
        "read_file",
        serde_json::json!({ "name": "a.log", "find": "disk is" }),
    );
    magpie
        .model
        .calls_together(&vec![find; 10])
        .then_says("So.");
    magpie.guest().says("how often?").await;

    let found = magpie.model.last_request().tool_results.concat();
    assert_holds!(found, &format!("Found {lines} times"));
    let growth = bot.peak_megabytes() - before;
    assert!(growth < 30, "{growth} MB");
}
