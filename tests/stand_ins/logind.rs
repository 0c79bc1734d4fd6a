//! logind's word on whether the screen is locked, on a real D-Bus daemon of its own.

use std::{
    path::Path,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};
use zbus::{Connection, connection::Builder, interface};

pub struct Logind {
    is_locked: Arc<AtomicBool>,
    _bus: Connection,
    _daemon: Child,
}

struct Session(Arc<AtomicBool>);

#[interface(name = "org.freedesktop.login1.Session")]
impl Session {
    #[zbus(property)]
    fn locked_hint(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Logind {
    pub async fn locked(socket: &Path) -> Self {
        let address = format!("unix:path={}", socket.display());
        let mut daemon = Command::new("dbus-daemon")
            .args(["--session", "--print-address", "--address", &address])
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        // It prints its address once it listens.
        daemon.stdout.as_mut().unwrap().read_u8().await.unwrap();
        let is_locked = Arc::new(AtomicBool::new(true));
        let session = Session(Arc::clone(&is_locked));
        let bus = Builder::address(address.as_str())
            .and_then(|it| it.name("org.freedesktop.login1"))
            .and_then(|it| it.serve_at("/org/freedesktop/login1/session/auto", session));
        Self {
            is_locked,
            _bus: bus.unwrap().build().await.unwrap(),
            _daemon: daemon,
        }
    }

    pub fn unlock(&self) {
        self.is_locked.store(false, Ordering::Relaxed);
    }
}
