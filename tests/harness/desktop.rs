//! A real X server, with real windows and, if wanted, a window manager.

use std::{process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

const NEEDS: &str =
    "the screen tests need Xvfb, openbox and some X11 programs; scripts/test installs them";

pub struct Desktop {
    display: String,
    programs: Vec<Child>,
}

impl Desktop {
    pub const TITLE: &str = "Ledger";
    pub const APP: &str = "XLogo";
    /// The window's colour. All around it is black.
    pub const COLOUR: [u8; 3] = [0xC8, 0x1E, 0x64];

    /// A black screen with nothing on it.
    pub async fn empty() -> Self {
        Self::bare("1920x1080x24").await
    }

    /// With no window manager. `screen` is its width, height and depth.
    pub async fn bare(screen: &str) -> Self {
        Self::served_with(screen, &[]).await
    }

    /// Such a server cannot give the covered parts of a window.
    pub async fn without_composite(screen: &str) -> Self {
        Self::served_with(screen, &["-extension", "Composite"]).await
    }

    async fn served_with(screen: &str, options: &[&str]) -> Self {
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-screen",
            "0",
            screen,
            "-nolisten",
            "tcp",
            "-noreset",
        ]);
        let mut server = server
            .args(options)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect(NEEDS);
        let number = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap();
        Self {
            display: format!(":{}", number.expect(NEEDS)),
            programs: vec![server],
        }
    }

    /// It is small, since a debug build takes seconds to scale and encode a large screen.
    pub async fn start() -> Self {
        Self::bare("640x360x24")
            .await
            .managed("320x180+66+66")
            .await
    }

    pub async fn full_hd() -> Self {
        Self::empty().await.managed("960x540+200+200").await
    }

    /// With a window manager, and the window of [`Self::TITLE`] at `geometry`.
    pub async fn managed(self, geometry: &str) -> Self {
        let (mut desktop, colour, title) = (self, x_colour(Self::COLOUR), Self::TITLE);
        let window = format!("xlogo -geometry {geometry} -bg {colour} -fg {colour} -title {title}");
        // Started any other way, the window can appear while openbox is starting, and be missed.
        let mut manager = desktop.command("openbox", &["--startup", &window]);
        desktop
            .programs
            .push(manager.kill_on_drop(true).spawn().expect(NEEDS));
        desktop
            .xdotool_until(
                &[
                    "search",
                    "--onlyvisible",
                    "--class",
                    Self::APP,
                    "windowactivate",
                    "--sync",
                ],
                true,
            )
            .await;
        desktop
    }

    pub fn display(&self) -> &str {
        &self.display
    }

    /// Opens a window of one colour in front of the others. `more` goes to xlogo.
    pub async fn open(&mut self, title: &str, colour: [u8; 3], geometry: &str, more: &[&str]) {
        let colour = x_colour(colour);
        let look = [
            "-title",
            title,
            "-geometry",
            geometry,
            "-bg",
            &colour,
            "-fg",
            &colour,
        ];
        self.launch("xlogo", &[&look, more].concat());
        self.until_shown(title).await;
    }

    /// Starts a program that runs for as long as the desktop.
    pub fn launch(&mut self, program: &str, arguments: &[&str]) {
        let started = self.command(program, arguments).kill_on_drop(true).spawn();
        self.programs.push(started.expect(NEEDS));
    }

    /// Runs a program to its end, and returns what it printed.
    pub async fn run(&self, program: &str, arguments: &[&str]) -> String {
        let ran = self.command(program, arguments).output().await;
        String::from_utf8(ran.expect(NEEDS).stdout).unwrap()
    }

    pub async fn until_shown(&self, title: &str) {
        self.xdotool_until(&["search", "--onlyvisible", "--name", title], true)
            .await;
    }

    pub async fn minimise(&self) {
        self.window(&["windowminimize", "--sync"]).await;
    }

    pub async fn close(&self) {
        self.window(&["windowkill"]).await;
        self.xdotool_until(&["search", "--class", Self::APP], false)
            .await;
    }

    async fn window(&self, order: &[&str]) {
        self.xdotool_until(&[&["search", "--class", Self::APP], order].concat(), true)
            .await;
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("DISPLAY", &self.display)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    async fn xdotool_until(&self, arguments: &[&str], succeeds: bool) {
        for _ in 0..600 {
            if self
                .command("xdotool", arguments)
                .status()
                .await
                .expect(NEEDS)
                .success()
                == succeeds
            {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("gave up on xdotool {arguments:?}");
    }
}

pub fn x_colour([red, green, blue]: [u8; 3]) -> String {
    format!("rgb:{red:02x}/{green:02x}/{blue:02x}")
}

impl Drop for Desktop {
    /// Asked to stop rather than killed, the server removes its socket.
    fn drop(&mut self) {
        if let Some(server) = self.programs[0].id() {
            let _ = std::process::Command::new("sh")
                .args(["-c", &format!("kill {server}")])
                .status();
        }
    }
}
