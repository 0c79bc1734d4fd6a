//! This computer's microphone, speakers and talk key, for the bot and the chat alike.

mod answering;
mod device;
mod key;
mod push_to_talk;
mod recording;
mod speech;

pub use answering::Sound;
pub use key::KeyWatch;
pub use push_to_talk::{Heard, PushToTalk};
pub use recording::{Microphone, Recording};
pub use speech::{Beep, Speech};
