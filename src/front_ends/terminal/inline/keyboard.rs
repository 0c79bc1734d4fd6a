//! Keys, pastes and resizes, read on a thread of their own.

use std::{io, time::Duration};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use tokio::sync::mpsc::{self, UnboundedReceiver};

/// `typed_ahead` was read from the terminal before this. The channel closes if the terminal does.
pub fn listen(typed_ahead: &str) -> UnboundedReceiver<Event> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let mut events: Vec<_> = typed_ahead.chars().map(key_for).collect();
    std::thread::spawn(move || {
        while events.drain(..).all(|event| sender.send(event).is_ok())
            && let Ok(more) = read()
        {
            events = more;
        }
    });
    receiver
}

fn read() -> io::Result<Vec<Event>> {
    let mut events = vec![event::read()?];
    while cfg!(windows) && event::poll(Duration::from_millis(2))? {
        events.push(event::read()?);
    }
    events.retain(|event| !event.is_key_release());
    Ok(as_paste(&events).map_or(events, |text| vec![Event::Paste(text)]))
}

/// The Windows console hands over a paste as a burst of keys, whose line breaks must not send it.
fn as_paste(burst: &[Event]) -> Option<String> {
    let character = |event: &Event| match event.as_key_event()?.code {
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        code => code.as_char(),
    };
    let text: String = burst.iter().map(character).collect::<Option<_>>()?;
    text.trim_end().contains('\n').then_some(text)
}

fn key_for(character: char) -> Event {
    let control = |letter| KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL);
    Event::Key(match character {
        '\r' | '\n' => KeyCode::Enter.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '\x03' => control('c'),
        '\x04' => control('d'),
        _ => KeyCode::Char(character).into(),
    })
}

/// Asks the terminal, which must be in raw mode, whether it draws sixel. Also returns whatever was
/// typed meanwhile.
#[cfg(unix)]
pub async fn ask_about_sixel() -> io::Result<(bool, String)> {
    use std::{
        fs::File,
        io::{Read, Write},
        os::{fd::OwnedFd, unix::net::UnixStream},
    };

    /// Every real terminal answers, so only a bare pseudo-terminal takes this long.
    const PATIENCE: Duration = Duration::from_secs(2);

    let terminal = File::options().read(true).write(true).open("/dev/tty")?;
    // The standard library offers this switch on sockets alone, but it works on any descriptor.
    let terminal = UnixStream::from(OwnedFd::from(terminal));
    terminal.set_nonblocking(true)?;
    let mut terminal = File::from(OwnedFd::from(terminal));
    terminal.write_all(b"\x1b[c")?;
    let (mut bytes, deadline) = (Vec::new(), tokio::time::Instant::now() + PATIENCE);
    loop {
        tokio::time::sleep(Duration::from_millis(2)).await;
        // It ends in `WouldBlock`, having kept what there was.
        let _ = terminal.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        if let Some((before, reply)) = text.split_once("\x1b[?")
            && let Some((attributes, after)) = reply.split_once('c')
        {
            let has_sixel = attributes.split(';').skip(1).any(|number| number == "4");
            return Ok((has_sixel, format!("{before}{after}")));
        }
        if tokio::time::Instant::now() > deadline {
            return Ok((false, text.into_owned()));
        }
    }
}

#[cfg(not(unix))]
pub async fn ask_about_sixel() -> io::Result<(bool, String)> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_keys_is_a_paste_only_if_text_follows_a_line_break() {
        let burst = |text: &str| as_paste(&text.chars().map(key_for).collect::<Vec<_>>());
        assert_eq!(burst("one\rtwo").as_deref(), Some("one\ntwo"));
        assert_eq!(burst("one\r"), None);
    }
}
