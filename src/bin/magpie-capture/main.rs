//! The worker: the only code that links a screen or a sound library. It serves one order and exits.

mod audio;
mod key;
mod screen;

fn main() -> anyhow::Result<()> {
    match std::env::args_os().nth(1) {
        Some(order) if order == "play" => audio::play(),
        Some(order) if order == "record" => audio::record(),
        Some(order) if order == "key" => key::watch(std::env::args().nth(2)),
        _ => screen::serve(),
    }
}
