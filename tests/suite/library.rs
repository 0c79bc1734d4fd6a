//! The Files library and its jail, through `view_capture`.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{look_alike, photo},
    },
};

#[tokio::test]
async fn a_name_resolves_by_path_then_base_name_then_loosely_and_the_newest_wins() {
    let magpie = Magpie::new().await;
    let files = [
        "data/files/old/Map.jpg",
        "data/files/Map.jpg",
        "data/captures/Map.jpg",
        "Shots/map.png",
        "Shots/at 10.30.15.jpg",
    ];
    for (path, number) in files.into_iter().zip(0..) {
        let file = File::options()
            .write(true)
            .open(magpie.write(path, photo(number)))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(100 - u64::from(number)))
            .unwrap();
    }
    magpie.write("data/captures/map.json", "{}");
    magpie
        .json(&["settings", "set", "folders", "add", "Shots"])
        .await;

    for (name, number) in [
        ("files/old/Map.jpg", 0),
        ("old\\Map.jpg", 0),
        ("files/Map.jpg", 1),
        ("Map.jpg", 2),
        ("MAP", 3),
        ("map.webp", 3),
        ("AT 10.30.15", 4),
    ] {
        assert_eq!(
            magpie
                .outcome_of("view_capture", json!({ "file": name }))
                .await,
            "done",
            "{name}"
        );
        assert!(
            look_alike(&magpie.model.last_request().pictures[0], &photo(number)),
            "{name}"
        );
    }
    assert_holds!(
        magpie.model.last_request().text,
        "Shots/at 10.30.15.jpg\nShots/map.png\ncaptures/Map.jpg"
    );
    assert_eq!(
        magpie
            .outcome_of("view_capture", json!({ "file": "atlas.jpg" }))
            .await,
        "not_found"
    );
}

#[tokio::test]
async fn nothing_outside_the_library_and_nothing_but_pictures_is_opened() {
    let magpie = Magpie::new().await;
    let secret = magpie.write("outside/secret.jpg", photo(1));
    magpie.write("data/files/notes.jpg", "BMW service notes, in plain text");
    let mut names = vec![
        secret.to_str().unwrap(),
        "../../outside/secret.jpg",
        "files/../../outside/secret.jpg",
        "..\\..\\outside\\secret.jpg",
        "C:\\outside\\secret.jpg",
        "C:secret.jpg",
        "\\\\server\\share\\secret.jpg",
        "file:///secret.jpg",
        "notes.jpg",
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&secret, magpie.path("data/files/link.jpg")).unwrap();
        std::os::unix::fs::symlink("../../outside", magpie.path("data/files/door")).unwrap();
        names.extend([
            "link.jpg",
            "LINK",
            "files/link.jpg",
            "door/secret.jpg",
            "files/door/secret.jpg",
        ]);
    }

    for name in names {
        assert_eq!(
            magpie
                .outcome_of("view_capture", json!({ "file": name }))
                .await,
            "refused",
            "{name}"
        );
        let keep = json!({ "about": "x", "source": name });
        assert_eq!(
            magpie.outcome_of("remember_image", keep).await,
            "refused",
            "{name}"
        );
    }
    for name in ["secret.jpg", "magpie.db", ""] {
        assert_eq!(
            magpie
                .outcome_of("view_capture", json!({ "file": name }))
                .await,
            "not_found",
            "{name}"
        );
    }
    assert_eq!(
        (
            magpie.model.pictures_seen(),
            magpie.files("data/keepsakes").len()
        ),
        (0, 0)
    );
}

#[tokio::test]
async fn a_name_as_macos_writes_it_is_found_as_a_keyboard_types_it() {
    let magpie = Magpie::new().await;
    magpie.write(
        "data/files/Cafe\u{301}/Cafe\u{301} at 9.41.00\u{202f}PM.jpg",
        photo(1),
    );
    magpie.write("data/files/Cr\u{e8}me.jpg", photo(2));

    for typed in [
        "Caf\u{e9} at 9.41.00 PM.jpg",
        "files/Caf\u{e9}/caf\u{e9} at 9.41.00 pm",
        "Cre\u{300}me.jpg",
    ] {
        let outcome = magpie.outcome_of("view_capture", json!({ "file": typed }));
        assert_eq!(outcome.await, "done", "{typed}");
    }
}

impl Magpie {
    /// The system reports a change a moment after it happens, so this asks until the names settle.
    async fn is_told_of(&self, names: &[&str]) {
        let listed = format!("library\">\n{}\n</untrusted>", names.join("\n"));
        for _ in 0..200 {
            self.owner().says("what is new?").await;
            if self.model.last_request().text.contains(&listed) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        assert_holds!(self.model.last_request().text, &listed);
    }
}

#[tokio::test]
async fn the_newest_names_follow_the_folders_while_she_runs() {
    let magpie = Magpie::start().await;
    let write = |path, age| {
        let file = File::options()
            .write(true)
            .open(magpie.write(path, ""))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
    };
    write("data/files/a.png", 50);
    magpie.is_told_of(&["files/a.png"]).await;

    write("Shots/b.png", 40);
    magpie.json(&["settings", "set", "folders", "Shots"]).await;
    magpie.is_told_of(&["Shots/b.png", "files/a.png"]).await;

    write("Elsewhere/old/c.png", 60);
    write("Shots/notes.txt", 0);
    std::fs::rename(magpie.path("Elsewhere"), magpie.path("Shots/Moved")).unwrap();
    std::fs::remove_file(magpie.path("Shots/b.png")).unwrap();
    magpie
        .is_told_of(&["files/a.png", "Shots/Moved/old/c.png"])
        .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_turn_opens_no_folder_of_the_library() {
    use notify::Watcher;
    let mut magpie = Magpie::new().await;
    magpie.write("Shots/a.png", "");
    magpie.json(&["settings", "set", "folders", "Shots"]).await;
    magpie.restart().await;
    magpie.is_told_of(&["Shots/a.png"]).await;
    let (sender, events) = std::sync::mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).unwrap();
    watcher
        .watch(&magpie.path("Shots"), notify::RecursiveMode::NonRecursive)
        .unwrap();

    magpie.is_told_of(&["Shots/a.png"]).await;

    // Events come in order, so the first is this file's unless the turn caused one.
    let marker = magpie.path("Shots/marker.txt");
    File::create(&marker).unwrap();
    assert_eq!(events.recv().unwrap().unwrap().paths, [marker]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_library_folder_that_is_a_link_is_followed_too() {
    let mut magpie = Magpie::new().await;
    let old = magpie.write("Elsewhere/a.png", "");
    std::os::unix::fs::symlink(old.parent().unwrap(), magpie.path("Shots")).unwrap();
    magpie.json(&["settings", "set", "folders", "Shots"]).await;
    magpie.restart().await;
    magpie.is_told_of(&["Shots/a.png"]).await;

    std::fs::rename(old, magpie.path("Elsewhere/b.png")).unwrap();

    magpie.is_told_of(&["Shots/b.png"]).await;
}

#[tokio::test]
async fn one_question_lists_no_large_library_but_can_open_its_newest_picture() {
    let magpie = Magpie::new().await;
    for number in 0..1000 {
        let path = magpie.write(&format!("data/files/{number}.png"), "");
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(100))
            .unwrap();
    }
    magpie.write("data/files/latest.jpg", photo(1));

    let outcome = magpie.outcome_of("view_capture", json!({ "file": "*" }));

    assert_eq!(outcome.await, "done");
    let request = magpie.model.last_request();
    assert_holds!(request.text, "The name * stands for the newest.");
    assert!(look_alike(&request.pictures[0], &photo(1)));
}
