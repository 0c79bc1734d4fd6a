//! A real Wayland compositor with real windows, from `scripts/headless-wayland`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::{Magpie, signal};

const NEEDS: &str = "the Wayland tests need sway, mutter, GNOME's portal, PipeWire, foot and grim; \
                     scripts/test installs them";
const DIALOG: [&str; 4] = ["search", "--onlyvisible", "--name", "Screen Share"];

pub struct Wayland {
    variables: BTreeMap<String, String>,
    windows: Vec<Child>,
    /// It ends the desktop once its stdin closes, even if the test is killed.
    _script: Child,
}

impl Wayland {
    pub const APP: &str = "org.example.Notes";

    pub async fn sway() -> Self {
        Self::start("sway").await
    }

    pub async fn mutter() -> Self {
        Self::start("mutter").await
    }

    async fn start(compositor: &str) -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/headless-wayland");
        let mut script = Command::new(script)
            .args([compositor, "640x400"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(script.stdout.take().unwrap()).lines();
        let mut variables = BTreeMap::new();
        while let Some((name, value)) =
            (lines.next_line().await.unwrap().expect(NEEDS)).split_once('=')
        {
            variables.insert(name.to_owned(), value.to_owned());
        }
        Self {
            variables,
            windows: Vec::new(),
            _script: script,
        }
    }

    /// A Magpie in this session, with screen pictures on. Like a service, she has no `SWAYSOCK`.
    pub async fn magpie(&self) -> Magpie {
        let mut magpie = Magpie::new().await;
        for name in [
            "XDG_RUNTIME_DIR",
            "WAYLAND_DISPLAY",
            "DBUS_SESSION_BUS_ADDRESS",
        ] {
            magpie.set(name, &self.variables[name]);
        }
        magpie.json(&["settings", "set", "screen", "on"]).await;
        magpie
    }

    pub fn folder(&self) -> PathBuf {
        self.variables["XDG_RUNTIME_DIR"].clone().into()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder().join(&self.variables["WAYLAND_DISPLAY"])
    }

    pub async fn bus(&self) -> zbus::Connection {
        let address = self.variables["DBUS_SESSION_BUS_ADDRESS"].as_str();
        let bus = zbus::connection::Builder::address(address).unwrap();
        bus.build().await.unwrap()
    }

    /// Opens a window of one colour. `more` goes to foot.
    pub fn open(&mut self, title: &str, [red, green, blue]: [u8; 3], more: &[&str]) {
        let colour = format!("{red:02x}{green:02x}{blue:02x}");
        let mut foot = self.command("foot");
        foot.args([
            "--config",
            "/dev/null",
            "--title",
            title,
            "--app-id",
            Self::APP,
        ])
        .arg(format!("--override=colors.background={colour}"))
        .arg(format!("--override=cursor.color={colour} {colour}"))
        .args(more)
        .arg("cat")
        .stderr(Stdio::null());
        self.windows.push(foot.spawn().expect(NEEDS));
    }

    /// Stops their programs, which then answer the compositor no more than a busy game does.
    pub fn freeze_windows(&self) {
        for window in &self.windows {
            signal("-STOP", &window.id().unwrap().to_string());
        }
    }

    /// Gives sway a command, and repeats it until the window that it names has opened.
    pub async fn tell_sway(&self, command: &str) {
        eventually(command, async || {
            self.run("swaymsg", &[command]).await.status.success()
        })
        .await;
    }

    /// What sway shows, as a PNG from grim.
    pub async fn shown(&self, arguments: &[&str]) -> Vec<u8> {
        let arguments = [arguments, &["-l", "0", "-"]].concat();
        self.run("grim", &arguments).await.stdout
    }

    /// Starts the portal, as a login does.
    pub async fn start_portal(&self) {
        let (name, peer) = (
            "org.freedesktop.portal.Desktop",
            "org.freedesktop.DBus.Peer",
        );
        let bus = self.bus().await;
        let pinged = bus.call_method(Some(name), "/", Some(peer), "Ping", &());
        pinged.await.expect(NEEDS);
    }

    pub async fn shows_a_dialog(&self) -> bool {
        self.run("xdotool", &DIALOG).await.status.success()
    }

    /// In GNOME's dialog, chooses the monitor and presses Share.
    pub async fn share_the_monitor(&self) {
        eventually("the dialog", async || self.shows_a_dialog().await).await;
        let click = |x, y| {
            [
                "mousemove",
                "--window",
                "%1",
                x,
                y,
                "click",
                "1",
                "sleep",
                "0.3",
            ]
        };
        let clicks = [&DIALOG[..], &click("250", "180"), &click("460", "24")].concat();
        eventually("the dialog to close", async || {
            !self.run("xdotool", &clicks).await.status.success()
        })
        .await;
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let ran = self.command(program).args(arguments).output().await;
        ran.expect(NEEDS)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.envs(&self.variables).env("LC_ALL", "C.UTF-8");
        if let Some(display) = self.variables.get("DIALOG_DISPLAY") {
            command.env("DISPLAY", display);
        }
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let waited = tokio::time::timeout(Duration::from_secs(60), wait).await;
    waited.unwrap_or_else(|_| panic!("gave up waiting for {what}"));
}
