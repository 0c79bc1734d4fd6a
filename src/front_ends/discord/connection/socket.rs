//! Opens a WebSocket with the HTTP client, so that it has the same proxy and roots as all else.

use reqwest::{Client, StatusCode, Upgraded, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};
use url::Url;

use super::rest::USER_AGENT;
use crate::base::{
    net::{Reach, network_cause},
    refusal,
};

pub type Socket = WebSocketStream<Upgraded>;

pub fn client(url: &Url) -> reqwest::Result<Client> {
    // Only HTTP/1.1 can upgrade a connection.
    Reach::of(url)
        .client()
        .user_agent(USER_AGENT)
        .http1_only()
        .build()
}

/// The error is the cause, in a few words.
pub async fn open(client: &Client, url: &Url) -> Result<Socket, String> {
    let key = generate_key();
    let request = client
        .get(url.as_str().replacen("ws", "http", 1))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(network_cause)?;
    let (status, accepted) = (
        response.status(),
        response.headers().get(header::SEC_WEBSOCKET_ACCEPT),
    );
    if status != StatusCode::SWITCHING_PROTOCOLS
        || accepted.is_none_or(|it| *it != derive_accept_key(key.as_bytes()))
    {
        let reason = refusal::after_comma(&refusal::reason_of_response(response).await);
        return Err(format!(
            "it opened no WebSocket, and answered {status}{reason}"
        ));
    }
    // An event that was refused for its size would come again with every resume.
    let config = WebSocketConfig {
        max_message_size: None,
        max_frame_size: None,
        ..WebSocketConfig::default()
    };
    let stream = response.upgrade().await.map_err(network_cause)?;
    Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await)
}
