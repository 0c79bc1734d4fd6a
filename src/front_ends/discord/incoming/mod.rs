//! What people send: questions, their files, the talk above them, edits and deletions.

pub mod answer_log;
pub mod asking;
pub mod attachments;
pub mod catch_up;
mod comparing;
pub mod events;
pub mod history;
pub mod missed;
pub mod previews;
pub mod quotes;
pub mod responder;
pub mod spoken;
pub mod talk;
pub mod talk_files;
mod unanswered;

mod typed_answer;
