use std::{fs, path::Path};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

use super::*;

const TENSORS: &str = "0123456789";
const VOCABULARY: &str = "words";

static TINY: Checkpoint = Checkpoint {
    publisher: "maker",
    name: "tiny",
    revision: "abc",
    tensors: PinnedFile {
        name: "tensors",
        bytes: 10,
        sha256: "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882",
    },
    vocabulary: PinnedFile {
        name: "vocabulary",
        bytes: 5,
        sha256: "dba36bffa5cab0f922d087a3aeb179f9d4e745df40b323e1b1471402848c8a3e",
    },
};

/// How the stand-in hub serves the tensors.
#[derive(Clone, Copy)]
enum Serving {
    Slowly,
    FourBytesAConnection,
    IgnoringRanges,
    Corrupted,
    SignInPage,
    Stalling,
}

struct Hub {
    endpoint: Url,
    cache: TempDir,
    /// The first byte asked for by each request for the tensors.
    starts: Arc<Mutex<Vec<usize>>>,
}

impl Hub {
    async fn start(serving: Serving) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/mirror/", listener.local_addr().unwrap())
            .parse()
            .unwrap();
        let hub = Self {
            endpoint,
            cache: TempDir::new().unwrap(),
            starts: Arc::default(),
        };
        let starts = hub.starts.clone();
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(respond(connection, serving, starts.clone()));
            }
        });
        hub
    }

    fn store(&self) -> Arc<WeightStore> {
        let store = WeightStore::new(
            Weights::Hub {
                endpoint: self.endpoint.clone(),
            },
            self.cache.path().into(),
        );
        let hub_cache = Some(self.cache.path().join("shared"));
        Arc::new(WeightStore {
            hub_cache,
            stall_limit: Duration::from_secs(2),
            ..store
        })
    }

    fn partial(&self) -> PathBuf {
        let folder = TINY.download_folder(self.cache.path());
        fs::create_dir_all(&folder).unwrap();
        folder.join("tensors.partial")
    }

    async fn downloaded(&self) -> String {
        fs::read_to_string(self.store().obtain(&TINY).await.unwrap().tensors).unwrap()
    }
}

async fn respond(mut connection: TcpStream, serving: Serving, starts: Arc<Mutex<Vec<usize>>>) {
    let mut lines = BufReader::new(&mut connection).lines();
    let request = lines.next_line().await.unwrap().unwrap();
    let mut start = 0;
    while let Some(header) = lines
        .next_line()
        .await
        .unwrap()
        .filter(|header| !header.is_empty())
    {
        if let Some(range) = header.strip_prefix("range: bytes=") {
            start = range.trim_end_matches('-').parse().unwrap();
        }
    }
    let (status, length, body) = if request.contains("/mirror/maker/tiny/resolve/abc/tensors") {
        starts.lock().await.push(start);
        let rest = &TENSORS[start..];
        match serving {
            Serving::Slowly => {
                sleep(Duration::from_millis(300)).await;
                (206, rest.len(), rest)
            }
            Serving::FourBytesAConnection => (206, rest.len(), &rest[..rest.len().min(4)]),
            Serving::IgnoringRanges => (200, 10, TENSORS),
            Serving::Corrupted => (200, 10, "9876543210"),
            Serving::SignInPage => (200, 7, "sign in"),
            Serving::Stalling => std::future::pending().await,
        }
    } else {
        (200, 5, VOCABULARY)
    };
    let response = format!(
        "HTTP/1.1 {status} \r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
    );
    connection.write_all(response.as_bytes()).await.unwrap();
}

fn lay_out(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("tensors"), TENSORS).unwrap();
    fs::write(folder.join("vocabulary"), VOCABULARY).unwrap();
}

#[tokio::test]
async fn a_broken_connection_is_resumed_where_it_stopped() {
    let hub = Hub::start(Serving::FourBytesAConnection).await;
    fs::write(hub.partial(), "0").unwrap();
    assert_eq!(hub.downloaded().await, TENSORS);
    assert_eq!(*hub.starts.lock().await, [1, 5, 9]);
}

#[tokio::test]
async fn a_server_that_ignores_ranges_starts_the_file_again() {
    let hub = Hub::start(Serving::IgnoringRanges).await;
    fs::write(hub.partial(), "012").unwrap();
    assert_eq!(hub.downloaded().await, TENSORS);
}

#[tokio::test]
async fn a_wrong_checksum_keeps_nothing_and_is_not_retried_at_once() {
    let hub = Hub::start(Serving::Corrupted).await;
    let store = hub.store();
    for _ in 0..2 {
        assert!(
            store
                .obtain(&TINY)
                .await
                .unwrap_err()
                .to_string()
                .contains("wrong checksum")
        );
    }
    assert_eq!(hub.starts.lock().await.len(), 1);
    assert!(!store.has(&TINY).await && !hub.partial().exists());
    assert_eq!(*store.progress().borrow(), None);
}

#[tokio::test]
async fn a_sign_in_page_or_a_stall_fails_and_keeps_what_had_arrived() {
    for serving in [Serving::SignInPage, Serving::Stalling] {
        let hub = Hub::start(serving).await;
        fs::write(hub.partial(), "012").unwrap();
        assert!(matches!(
            hub.store().obtain(&TINY).await,
            Err(InferenceError::Download { .. })
        ));
        assert_eq!(fs::read_to_string(hub.partial()).unwrap(), "012");
    }
}

#[tokio::test]
async fn a_download_outlives_the_caller_that_began_it() {
    let hub = Hub::start(Serving::Slowly).await;
    let store = hub.store();
    let mut progress = store.progress();
    tokio::select! {
        _ = store.obtain(&TINY) => panic!("finished before any progress was shown"),
        shown = progress.wait_for(Option::is_some) => assert_eq!(*shown.unwrap(), Some((5, 15))),
    }
    timeout(Duration::from_secs(20), progress.wait_for(Option::is_none))
        .await
        .unwrap()
        .unwrap();
    assert!(store.has(&TINY).await);
}

#[tokio::test]
async fn two_stores_on_one_folder_download_once() {
    let hub = Hub::start(Serving::Slowly).await;
    assert_eq!(
        tokio::join!(hub.downloaded(), hub.downloaded()),
        (TENSORS.into(), TENSORS.into())
    );
    assert_eq!(hub.starts.lock().await.len(), 1);
}

#[tokio::test]
async fn a_copy_in_the_hub_cache_saves_the_download() {
    let hub = Hub::start(Serving::Corrupted).await;
    lay_out(
        &hub.cache
            .path()
            .join("shared/models--maker--tiny/snapshots/abc"),
    );
    assert_eq!(hub.downloaded().await, TENSORS);
}

#[tokio::test]
async fn a_named_folder_may_be_laid_out_in_any_usual_way() {
    let snapshots = [
        "models--maker--tiny/snapshots/abc",
        "hub/models--maker--tiny/snapshots/later",
        "snapshots/abc",
    ];
    for layout in ["", "tiny", "maker/tiny", "tiny/abc"]
        .into_iter()
        .chain(snapshots)
    {
        let root = TempDir::new().unwrap();
        let store = Arc::new(WeightStore::new(
            Weights::Folder(root.path().into()),
            PathBuf::new(),
        ));
        lay_out(&root.path().join(layout));
        assert!(store.has(&TINY).await, "{layout}");

        fs::write(root.path().join(layout).join("tensors"), "cut").unwrap();
        assert!(
            store
                .obtain(&TINY)
                .await
                .unwrap_err()
                .to_string()
                .contains("no tensors of 10 bytes")
        );
    }
}

#[tokio::test]
async fn off_ignores_even_weights_that_are_there() {
    let cache = TempDir::new().unwrap();
    lay_out(&TINY.download_folder(cache.path()));
    let store = Arc::new(WeightStore::new(Weights::Off, cache.path().into()));
    assert!(matches!(
        store.obtain(&TINY).await,
        Err(InferenceError::Off)
    ));
}

#[test]
fn the_setting_is_empty_off_or_a_folder() {
    let hub = |endpoint: &str| {
        Ok(Weights::Hub {
            endpoint: endpoint.parse().unwrap(),
        })
    };
    assert_eq!(
        Weights::from_settings(Some(""), Some("")),
        hub(DEFAULT_ENDPOINT)
    );
    assert_eq!(
        Weights::from_settings(None, Some("https://mirror.example")),
        hub("https://mirror.example")
    );
    assert_eq!(
        Weights::from_settings(Some("OFF"), Some("no URL")),
        Ok(Weights::Off)
    );
    assert_eq!(
        Weights::from_settings(Some("models"), None),
        Ok(Weights::Folder("models".into()))
    );
}
