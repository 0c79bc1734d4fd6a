//! TLS in front of the stand-in, under a throwaway authority, and a proxy that leads to it.

use std::{
    net::SocketAddr,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::Discord;

pub struct Tls {
    pub authority: PathBuf,
    pub proxy: String,
    /// The first line of each request to the proxy.
    pub tunnels: Arc<Mutex<Vec<String>>>,
    _servers: JoinSet<()>,
    _folder: TempDir,
}

impl Tls {
    /// From now on, every address that the stand-in gives has TLS and this host.
    pub async fn before(discord: &Discord, host: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let acceptor = acceptor(&folder, host);
        let plain: SocketAddr = discord.origin()["http://".len()..].parse().unwrap();
        let listen = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (front, proxy) = (listen().await, listen().await);
        let (secure, proxy_address) = (front.local_addr().unwrap(), proxy.local_addr().unwrap());
        discord
            .shared
            .change(|state| state.origin = format!("https://{host}:{}", secure.port()));

        let (mut servers, tunnels) = (JoinSet::new(), Arc::<Mutex<Vec<String>>>::default());
        servers.spawn(async move {
            while let Ok((bot, _)) = front.accept().await {
                let accepted = acceptor.accept(bot);
                tokio::spawn(async move {
                    copy_bidirectional(&mut accepted.await?, &mut TcpStream::connect(plain).await?)
                        .await
                });
            }
        });
        let seen = Arc::clone(&tunnels);
        servers.spawn(async move {
            while let Ok((bot, _)) = proxy.accept().await {
                tokio::spawn(tunnel(bot, secure, Arc::clone(&seen)));
            }
        });
        Self {
            authority: folder.path().join("authority.pem"),
            proxy: format!("http://{proxy_address}"),
            tunnels,
            _servers: servers,
            _folder: folder,
        }
    }
}

/// Whatever host is asked for, it leads to `to` alone.
async fn tunnel(
    bot: TcpStream,
    to: SocketAddr,
    seen: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    let (mut bot, mut head) = (BufReader::new(bot), String::new());
    while bot.read_line(&mut head).await? > "\r\n".len() {}
    seen.lock()
        .unwrap()
        .extend(head.lines().next().map(str::to_owned));
    bot.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut bot, &mut TcpStream::connect(to).await?)
        .await
        .map(drop)
}

fn acceptor(folder: &TempDir, host: &str) -> TlsAcceptor {
    let signed = format!(
        "-CA authority.pem -CAkey authority.key -addext subjectAltName=DNS:{host} -addext basicConstraints=CA:FALSE"
    );
    for (name, rest) in [("authority", ""), ("server", &signed)] {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {rest}"
        );
        let made = Command::new("openssl")
            .args(arguments.split_whitespace())
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    let chain = vec![CertificateDer::from_pem_file(folder.path().join("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path().join("server.key")).unwrap();
    #[expect(
        deprecated,
        reason = "ring is what reqwest builds, and a test needs no more"
    )]
    let config = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    Arc::new(config.unwrap()).into()
}
