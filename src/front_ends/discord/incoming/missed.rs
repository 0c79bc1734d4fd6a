//! The owner's DMs that came while she was off or the computer slept, and are now minutes old.
//!
//! They are acknowledged and not obeyed: "take a picture" meant the screen as it was then.

use crate::{
    agent::{Delivery, Recipient},
    base::{
        access::{ChannelId, UserId},
        text::moment,
    },
    front_ends::discord::{
        Bot,
        messages::{listing::id, whole_message::WholeMessage},
    },
};

/// `missed` is oldest first. With `are_more`, there are earlier ones that were not fetched.
pub async fn acknowledge(
    bot: &Bot,
    account: UserId,
    channel: ChannelId,
    missed: &[&WholeMessage],
    are_more: bool,
) {
    let (Some(first), Some(last)) = (missed.first(), missed.last()) else {
        return;
    };
    let since = jiff::Timestamp::from_second(first.timestamp.unix_timestamp());
    let since = moment(since.unwrap_or_default());
    let what = match (missed.len(), are_more) {
        (1, false) => format!("your message of {since}"),
        (count, false) => format!("{count} messages from you since {since}"),
        (count, true) => format!(
            "{count} messages from you since {since}, and perhaps earlier ones that I did not read"
        ),
    };
    let mut text = format!(
        "I was away and missed {what}. I took no picture. Send again whatever you still want."
    );

    // The one order that is safe to obey late, and unsafe to drop.
    if missed
        .iter()
        .any(|it| super::events::stops_looking(bot, it))
    {
        text += "\nScreen pictures are now off, as you asked.";
    }
    let delivery = Delivery {
        reply_to: Some(id(last)),
        ..Delivery::new(Recipient::Dm(account), text)
    };
    if bot.agent.deliver(delivery).await.is_ok() {
        bot.agent.dismiss(
            channel,
            None,
            &Vec::from_iter(missed.iter().map(|it| id(it))),
        );
    }
}
