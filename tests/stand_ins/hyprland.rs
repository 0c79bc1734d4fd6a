//! Hyprland's command socket, as far as it lists monitors and windows. Debian 12 has no Hyprland.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixListener,
};

pub struct Hyprland(Arc<Mutex<Value>>);

impl Hyprland {
    pub const INSTANCE: &str = "6ffae9c5_1767000000_1";
    /// Both are showing. Any other workspace is not.
    pub const ACTIVE: i32 = 1;
    pub const SPECIAL: i32 = -98;

    pub fn start(runtime_folder: &Path) -> Self {
        let active = json!({ "id": Self::ACTIVE, "name": "1" });
        let special = json!({ "id": Self::SPECIAL, "name": "special:magic" });
        Self::showing(runtime_folder, active, special)
    }

    /// With these two as the monitor's workspaces.
    pub fn showing(runtime_folder: &Path, active: Value, special: Value) -> Self {
        let folder = runtime_folder.join("hypr").join(Self::INSTANCE);
        fs::create_dir_all(&folder).unwrap();
        let socket = UnixListener::bind(folder.join(".socket.sock")).unwrap();
        let clients = Arc::new(Mutex::new(json!([])));
        let listed = Arc::clone(&clients);
        tokio::spawn(async move {
            while let Ok((mut peer, _)) = socket.accept().await {
                let mut question = [0; 64];
                let length = peer.read(&mut question).await.unwrap_or(0);
                let answer = match &question[..length] {
                    b"j/clients" => listed.lock().unwrap().to_string(),
                    b"j/monitors" => monitors(&active, &special).to_string(),
                    _ => "unknown request".to_owned(),
                };
                let _ = peer.write_all(answer.as_bytes()).await;
            }
        });
        Self(clients)
    }

    /// Each is what differs from a tiled window on the active workspace. The lowest comes first.
    pub fn lists(&self, windows: &[Value]) {
        let clients = windows.iter().zip(1..).map(|(differences, number)| {
            let mut client = json!({
                "address": format!("0x55d0c0de{number:03x}0"), "mapped": true, "hidden": false,
                "at": [0, 0], "size": [640, 400], "workspace": { "id": Self::ACTIVE, "name": "1" },
                "floating": false, "monitor": 0, "class": "foot", "title": "", "initialClass": "foot",
                "initialTitle": "foot", "pid": 1000 + number, "xwayland": false, "pinned": false,
                "fullscreen": 0, "fullscreenClient": 0, "grouped": [], "tags": [],
                "swallowing": "0x0", "focusHistoryID": number,
            });
            let fields = differences.as_object().unwrap().clone();
            client.as_object_mut().unwrap().extend(fields);
            client
        });
        *self.0.lock().unwrap() = clients.collect();
    }
}

fn monitors(active: &Value, special: &Value) -> Value {
    json!([{
        "id": 0, "name": "HEADLESS-1", "width": 640, "height": 400, "x": 0, "y": 0, "scale": 1.0,
        "transform": 0, "focused": true,
        "activeWorkspace": active, "specialWorkspace": special,
    }])
}
