//! A Magpie with a data folder, a scripted model and a Discord of her own.

mod chatting;
#[cfg(target_os = "linux")]
mod clock;
mod desktop;
pub mod pictures;
#[cfg(all(target_os = "linux", feature = "capture"))]
mod room;
mod searx;
pub mod sounds;
#[cfg(target_os = "linux")]
mod wayland;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

pub use chatting::Chatter;
pub use desktop::{Desktop, x_colour};
#[cfg(all(target_os = "linux", feature = "capture"))]
pub use room::Room;
pub use searx::Searx;
#[cfg(target_os = "linux")]
pub use wayland::{Wayland, eventually};

use crate::stand_ins::{
    discord::{self, Discord, Options},
    lookups::Providers,
    model::{Format, ScriptedModel, Traits},
};

pub struct Magpie {
    pub model: ScriptedModel,
    /// Write-back has a model of its own, so that it never takes a reply meant for a turn.
    pub memory_model: ScriptedModel,
    pub providers: Providers,
    pub discord: Discord,
    variables: BTreeMap<&'static str, String>,
    bot: Option<Child>,
    home: TempDir,
}

pub struct Ran {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

/// The binary under test: the one just built, or the one in `MAGPIE_TEST_BIN`.
pub fn binary() -> PathBuf {
    match std::env::var_os("MAGPIE_TEST_BIN") {
        Some(folder) => Path::new(&folder).join("magpie"),
        None => env!("CARGO_BIN_EXE_magpie").into(),
    }
}

impl Magpie {
    /// For the command line. The bot is not running.
    pub async fn new() -> Self {
        Self::with(Format::Chat, Traits::default(), Options::default()).await
    }

    /// The bot is running, and the first server is open to guests.
    pub async fn start() -> Self {
        Self::new().await.serving().await
    }

    pub async fn with(format: Format, traits: Traits, options: Options) -> Self {
        let (model, discord) = (
            ScriptedModel::start(format, traits).await,
            Discord::start(options).await,
        );
        discord.lift_rate_limit();
        let (memory_model, providers) = (
            ScriptedModel::start(Format::Chat, Traits::default()).await,
            Providers::start().await,
        );
        let home = if cfg!(windows) {
            // Profiles are named after people, so every path there has a space and accents.
            TempDir::with_prefix("Zoë Ñ ").unwrap()
        } else {
            // On macOS the usual path leads through a link, and she reports the real one.
            TempDir::new_in(std::env::temp_dir().canonicalize().unwrap()).unwrap()
        };
        let inside = |name| home.path().join(name).to_str().unwrap().to_owned();
        fs::create_dir(inside("tmp")).unwrap();
        let mut variables = BTreeMap::from([
            ("HOME", inside("")),
            ("TMPDIR", inside("tmp")),
            ("MAGPIE_DATA_DIR", inside("data")),
            // The developer's own screen may be locked.
            (
                "DBUS_SYSTEM_BUS_ADDRESS",
                format!("unix:path={}", inside("system-bus")),
            ),
            ("MAGPIE_LOG", "debug".to_owned()),
            ("MAGPIE_LOCAL_MODELS", "off".to_owned()),
            // Other tests keep every core busy.
            ("MAGPIE_INDEXING_PRIORITY", "low".to_owned()),
            ("MAGPIE_MODEL", "scripted".to_owned()),
            ("MAGPIE_MODEL_URL", model.url()),
            ("MAGPIE_MODEL_KEY", ScriptedModel::KEY.to_owned()),
            ("MAGPIE_MODEL_API", format.name().to_owned()),
            ("MAGPIE_MEMORY_MODEL", "cheaper".to_owned()),
            ("MAGPIE_MEMORY_MODEL_URL", memory_model.url()),
            ("MAGPIE_MEMORY_MODEL_KEY", ScriptedModel::KEY.to_owned()),
            ("MAGPIE_MEMORY_DELAY", "86400".to_owned()),
            ("MAGPIE_LOOKUP_API", providers.origin()),
            ("MAGPIE_LOOKUP_CONTACT", "owner@example.org".to_owned()),
            ("MAGPIE_DISCORD_API", discord.origin()),
            ("MAGPIE_WELCOME", "off".to_owned()),
            ("DISCORD_TOKEN", discord::TOKEN.to_owned()),
        ]);
        if cfg!(windows) {
            for (name, folder) in [
                ("USERPROFILE", ""),
                ("TMP", "tmp"),
                ("APPDATA", r"AppData\Roaming"),
                ("LOCALAPPDATA", r"AppData\Local"),
            ] {
                fs::create_dir_all(inside(folder)).unwrap();
                variables.insert(name, inside(folder));
            }
        }
        Self {
            model,
            memory_model,
            providers,
            discord,
            variables,
            bot: None,
            home,
        }
    }

    /// An empty value unsets it.
    pub fn set(&mut self, name: &'static str, value: impl ToString) {
        self.variables.insert(name, value.to_string());
    }

    pub fn on(mut self, desktop: &Desktop) -> Self {
        self.set("DISPLAY", desktop.display());
        self
    }

    /// With the real local models, from the developer's own cache or else the hub.
    pub fn with_local_models(mut self) -> Self {
        self.set("MAGPIE_LOCAL_MODELS", "");
        // A debug build is slow, and no test may depend on how slow.
        self.set("MAGPIE_LOCAL_WAIT", 600);
        let cache = directories::BaseDirs::new().unwrap().cache_dir().to_owned();
        self.set("XDG_CACHE_HOME", cache.display());
        self.set("HF_HOME", cache.join("huggingface").display());
        for name in [
            "HF_HOME",
            "HF_ENDPOINT",
            "SSL_CERT_FILE",
            "SSL_CERT_DIR",
            "HTTPS_PROXY",
            "https_proxy",
        ] {
            if let Ok(value) = std::env::var(name) {
                self.set(name, value);
            }
        }
        self
    }

    /// Channels get the full footer too, since it is how a test knows that an answer is whole.
    /// Lets guests in, and has every answer end in the footer that tests wait for.
    pub async fn open_server(&self) {
        self.json(&["settings", "set", "servers", &discord::SERVER.to_string()])
            .await;
        let footer = r#"INSERT OR IGNORE INTO settings VALUES ('footer', '"full"')"#;
        self.database().execute(footer, []).unwrap();
    }

    pub async fn serving(mut self) -> Self {
        self.open_server().await;
        self.restart().await;
        self
    }

    /// Kills the bot without warning, if it runs.
    pub async fn kill(&mut self) {
        if let Some(mut bot) = self.bot.take() {
            bot.kill().await.unwrap();
        }
    }

    /// How many capture workers the bot has. Each holds a frame of the screen.
    #[cfg(target_os = "linux")]
    pub fn capture_workers(&self) -> usize {
        let bot = self.bot.as_ref().and_then(Child::id).unwrap().to_string();
        let is_one = |stat: &String| {
            let Some((_, rest)) = stat.split_once("(magpie-capture) ") else {
                return false;
            };
            !rest.starts_with('Z') && rest.split(' ').nth(1) == Some(&bot)
        };
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let stats = processes.filter_map(|it| fs::read_to_string(it.path().join("stat")).ok());
        stats.filter(is_one).count()
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path("log"))
            .unwrap();
        self.bot = Some(
            self.command(binary())
                .arg("serve")
                .stdout(Stdio::null())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        self.discord.wait_until_connected().await;
    }

    /// A program with her variables and nothing of the developer's own.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let system = ["PATH", "SYSTEMROOT"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(system).envs(&self.variables);
        command
            .current_dir(self.home.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &[&str], stdin: &str) -> Ran {
        let mut command = self.command(binary());
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may have ended without reading.
        let _ = child
            .stdin
            .take()
            .unwrap()
            .write_all(stdin.as_bytes())
            .await;
        let output = child.wait_with_output().await.unwrap();
        Ran {
            succeeded: output.status.success(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs a command that must succeed.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[arguments, &["--json"]].concat(), "").await;
        assert!(ran.succeeded, "{arguments:?} failed: {}", ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// Runs a command that must fail with one line and no result, and returns that line.
    pub async fn error(&self, arguments: &[&str]) -> String {
        let mut ran = self.run(arguments, "").await;
        ran.stderr = ran
            .stderr
            .split_inclusive('\n')
            .filter(|line| !line.contains(" DEBUG "))
            .collect();
        assert!(!ran.succeeded, "{arguments:?} succeeded: {}", ran.stdout);
        assert_eq!(
            (ran.stdout.as_str(), ran.stderr.lines().count()),
            ("", 1),
            "{}",
            ran.stderr
        );
        ran.stderr
    }

    /// Has the model make one call in a turn at the terminal, and returns how it ended.
    pub async fn outcome_of(&self, tool: &str, arguments: Value) -> String {
        self.model.calls(tool, arguments).then_says("So.");
        self.json(&["ask", "go on"]).await["tools"][0]["outcome"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Keeps a picture privately, and returns its id.
    pub async fn keep(&self, picture: &[u8], about: &str) -> i64 {
        self.write("kept.jpg", picture);
        self.json(&["remember", "kept.jpg", "--about", about]).await["id"]
            .as_i64()
            .unwrap()
    }

    /// Keeps `photo(1)` to `photo(count)` privately, as #1 and on.
    pub async fn keep_several(&self, count: u8, about: &str) {
        for number in 1..=count {
            self.keep(&pictures::photo(number), about).await;
        }
    }

    /// The descriptions of what a search finds, best first.
    pub async fn recalled(&self, query: &str) -> Vec<String> {
        let hits = self.json(&["recall", query]).await;
        hits.as_array()
            .unwrap()
            .iter()
            .map(|hit| hit["about"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        let native = relative.replace('/', std::path::MAIN_SEPARATOR_STR);
        self.home.path().join(native)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Every file below `relative`, in order.
    pub fn files(&self, relative: &str) -> Vec<PathBuf> {
        let all = walkdir::WalkDir::new(self.path(relative))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        all.filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .collect()
    }

    /// Whether any file below `relative` holds these bytes. Her home has her log and temporary
    /// files too.
    pub fn disk_holds(&self, relative: &str, needle: impl AsRef<[u8]>) -> bool {
        self.files(relative)
            .iter()
            .any(|file| holds(&fs::read(file).unwrap_or_default(), needle.as_ref()))
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("data/magpie.db")).unwrap()
    }

    /// How many rows a table has; a `WHERE` may follow its name.
    pub fn count(&self, rows: &str) -> i64 {
        self.database()
            .query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| {
                row.get(0)
            })
            .unwrap()
    }

    /// Waits for background work, which may include downloading a model.
    pub async fn until(&self, is_done: impl Fn() -> bool) {
        let wait = async {
            while !is_done() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(300), wait)
            .await
            .expect("background work did not finish");
    }

    #[track_caller]
    pub fn assert_nothing_was_rejected(&self) {
        assert_eq!(self.model.rejections(), [""; 0]);
        self.discord
            .read(|state| assert!(state.rejections.is_empty(), "{}", state.dump()));
    }
}

impl Drop for Magpie {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "her log:\n{}",
                fs::read_to_string(self.path("log")).unwrap_or_default()
            );
        }
    }
}

pub fn holds(bytes: &[u8], needle: impl AsRef<[u8]>) -> bool {
    bytes
        .windows(needle.as_ref().len())
        .any(|window| window == needle.as_ref())
}

/// Asserts that a text holds each of some parts, and shows the text if not.
#[macro_export]
macro_rules! assert_holds {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in {text:?}", $part);)+
    }};
}

/// The process id of the inference worker that this child has started.
#[cfg(target_os = "linux")]
pub fn inference_worker_of(child: &Child) -> Option<String> {
    let children = format!("/proc/{0}/task/{0}/children", child.id().unwrap());
    let is_worker = |id: &&str| {
        let line = fs::read_to_string(format!("/proc/{id}/cmdline"));
        line.is_ok_and(|line| line.contains("inference-worker"))
    };
    let ids = fs::read_to_string(children).unwrap();
    ids.split_whitespace().find(is_worker).map(str::to_owned)
}

/// `name` is such as "-KILL".
pub fn signal(name: &str, process: &str) {
    let mut shell = std::process::Command::new("sh");
    let sent = shell.args(["-c", "kill $0 $1", name, process]).status();
    assert!(sent.unwrap().success());
}
