//! The network between the bot and the stand-in, which a test can take away.

use std::net::SocketAddr;

use tokio::{
    io::copy_bidirectional,
    net::{TcpSocket, TcpStream},
    sync::watch,
    task::{JoinHandle, JoinSet},
};

use super::Discord;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    /// Connections are cut, and new ones are refused.
    Refusing,
    /// Nothing gets through and nothing says so. Those connections stay dead afterwards.
    Silent,
}

pub struct Network {
    outage: Option<Outage>,
    relay: Option<JoinHandle<()>>,
    silenced: watch::Sender<bool>,
    /// Bound and never listening, so that no other test gets the port during an outage.
    port: TcpSocket,
    discord: SocketAddr,
}

impl Network {
    /// From now on, the stand-in's origin and every address that it gives lead through this.
    pub fn before(discord: &Discord) -> Self {
        let mut network = Self {
            outage: None,
            relay: None,
            silenced: watch::Sender::new(false),
            port: bound(([127, 0, 0, 1], 0).into()),
            discord: discord.origin()["http://".len()..].parse().unwrap(),
        };
        let origin = format!("http://{}", network.port.local_addr().unwrap());
        discord.shared.change(|state| state.origin = origin);
        network.restore();
        network
    }

    pub async fn fail(&mut self, outage: Outage) {
        self.outage = Some(outage);
        match outage {
            Outage::Silent => self.silenced.send_modify(|is_silent| *is_silent = true),
            Outage::Refusing => {
                let relay = self.relay.take().expect("the network is down already");
                relay.abort();
                relay.await.ok();
            }
        }
    }

    pub fn restore(&mut self) {
        if self.outage.take() == Some(Outage::Silent) {
            self.silenced.send_replace(false);
            return;
        }
        let listener = bound(self.port.local_addr().unwrap()).listen(128).unwrap();
        let (discord, silenced) = (self.discord, self.silenced.subscribe());
        self.relay = Some(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((bot, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(relay(bot, discord, silenced.clone()));
            }
        }));
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        if let Some(relay) = &self.relay {
            relay.abort();
        }
    }
}

fn bound(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

async fn relay(mut bot: TcpStream, discord: SocketAddr, mut silenced: watch::Receiver<bool>) {
    let pass_on = async {
        let mut discord = TcpStream::connect(discord).await?;
        bot.set_nodelay(true)?;
        discord.set_nodelay(true)?;
        copy_bidirectional(&mut bot, &mut discord).await
    };
    tokio::select! {
        biased;
        _ = silenced.wait_for(|&is_silent| is_silent) => {}
        _ = pass_on => return,
    }
    tokio::io::copy(&mut bot, &mut tokio::io::sink()).await.ok();
}
