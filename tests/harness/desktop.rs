//! A real X server with a window manager and one real window.

use std::{process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

const NEEDS: &str =
    "the screen tests need Xvfb, openbox, xlogo and xdotool; scripts/test installs them";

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
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1920x1080x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ]);
        let mut server = server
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

    pub async fn start() -> Self {
        let mut desktop = Self::empty().await;
        let ([red, green, blue], title) = (Self::COLOUR, Self::TITLE);
        let colour = format!("rgb:{red:02x}/{green:02x}/{blue:02x}");
        let window =
            format!("xlogo -geometry 960x540+200+200 -bg {colour} -fg {colour} -title {title}");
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
