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
