//! What to do after each of the gateway's close codes.

use anyhow::anyhow;

use super::{application::MESSAGE_CONTENT_FIX, rest::RestError};

pub enum Remedy {
    Resume,
    /// Resume, but not at once.
    SlowDown,
    NewSession,
    /// Trying again would fail in the same way, and spend a login each time.
    Stop(anyhow::Error),
}

/// `is_established` is whether this connection's login or resume had been accepted.
pub fn remedy(code: u16, reason: &str, is_established: bool) -> Remedy {
    let stop = |cause: &str| {
        Remedy::Stop(anyhow!(
            "Discord closed the connection for good, because {cause} (close code {code}, {reason})"
        ))
    };
    match code {
        // The session may or may not have been invalidated, and asking costs no login.
        4003 if is_established => Remedy::Resume,
        4003 | 4007 | 4009 => Remedy::NewSession,
        4004 => Remedy::Stop(RestError::BadToken.into()),
        4008 => Remedy::SlowDown,
        4010 => stop("it refused her shard; update Magpie"),
        4011 => stop("she is in too many servers for one connection; remove her from some"),
        4012 => stop("it no longer speaks her version of its API; update Magpie"),
        4013 => stop("it does not know her intents; update Magpie"),
        4014 => Remedy::Stop(anyhow!(
            "Discord refused her intents; {MESSAGE_CONTENT_FIX}"
        )),
        // These are 4000, 4001, 4002, 4005, the WebSocket's own codes, and any that Discord adds.
        _ => Remedy::Resume,
    }
}
