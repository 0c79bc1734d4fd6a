//! `read_channel`: earlier messages of the channel that the asker spoke in, and of no other.

use std::time::Duration;

use jiff::{Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        access::MessageId,
        fence,
        text::{counted, paragraphs, quoted},
    },
    engines::model::estimate_tokens,
    people::persona::{Face, Persona},
    tools::{Call, ChannelHistory, Context, Exposure, Kind, Lines, Presented, Tool, ToolError},
};

const MOST_PAGES: usize = 3;
const MOST_TOKENS: u32 = 8000;
const MOST_TOKENS_IN_A_SMALL_CONTEXT: u32 = 800;

pub struct ReadChannel;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ChannelArguments {
    /// Local time, as YYYY-MM-DD HH:MM.
    since: Option<String>,
    /// A cut result's mark.
    before: Option<String>,
}

#[derive(Default)]
pub struct ChannelReading {
    /// Newest first.
    lines: Vec<String>,
    /// Where to go on, if it stopped before the time that was asked for.
    cut_at: Option<MessageId>,
}

impl Tool for ReadChannel {
    const NAME: &'static str = "read_channel";
    const KIND: Kind = Kind::Read {
        status: "reading back in this channel…",
    };
    const LINES: Lines = Lines {
        before: "Let me scroll up.",
        heartbeat: None,
        success: "I've caught up.",
        failure: "I couldn't find anything there.",
        starting_face: Face::Thinking,
        failing_face: Face::Puzzled,
    };
    /// Longer than the others, since it fetches several pages in turn.
    const TIMEOUT: Duration = Duration::from_secs(15);
    const IS_CORE: bool = false;

    type Arguments = ChannelArguments;
    type Output = ChannelReading;

    /// The owner's tools are the same in every place, so that providers can cache them.
    fn is_offered(context: &Context) -> bool {
        context.channel.is_some() || context.caller.owner().is_ok()
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: ChannelArguments,
    ) -> Result<ChannelReading, ToolError> {
        if !context.services.settings().await?.channel_context {
            return Err(ToolError::refused(
                "reading channels is off; my owner can turn on channel-context",
            ));
        }
        let channel = context.channel.as_deref().ok_or_else(|| {
            ToolError::refused("I read only a channel that I am mentioned in; ask me there")
        })?;
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let zone = context.zone().await?;
        let since = given(arguments.since).map(|it| moment(&it, &zone));
        let before = given(arguments.before).map(|mark| mark.trim().parse());
        let before = before.transpose().map_err(|_| {
            ToolError::refused("`before` takes the mark from an earlier result; leave it out")
        })?;
        let room = match context.model_has_room() {
            true => MOST_TOKENS,
            false => MOST_TOKENS_IN_A_SMALL_CONTEXT,
        };
        let reading = read(channel, &zone, since.transpose()?, before, room).await?;
        if reading.cut_at.is_some() {
            let count = counted(reading.lines.len(), "message");
            context.add_caveat(format!(
                "One reading of this channel held only {count}, so I may have missed earlier ones."
            ));
        } else if reading.lines.is_empty() {
            return Err(ToolError::NotFound(
                "nobody else wrote here in that time".to_owned(),
            ));
        }
        Ok(reading)
    }

    fn present(ChannelReading { mut lines, cut_at }: ChannelReading, _: &Persona) -> Presented {
        lines.reverse();
        let extent = match cut_at {
            Some(mark) => format!(
                "This is cut: earlier messages were not read. For those, call again with before=\"{mark}\"."
            ),
            None => "These are all the messages of that time.".to_owned(),
        };
        let extent = format!(
            "{extent} Your own answers are left out. read_file and show_picture open a file by its name."
        );
        let talk = fence::untrusted("talk in this channel", &lines.join("\n"));
        Presented {
            for_model: paragraphs([extent, talk]),
            exposure: Exposure::WRITING,
            ..Presented::default()
        }
    }
}

async fn read(
    channel: &dyn ChannelHistory,
    zone: &TimeZone,
    since: Option<Timestamp>,
    mut before: Option<MessageId>,
    most_tokens: u32,
) -> Result<ChannelReading, ToolError> {
    let (mut reading, mut tokens) = (ChannelReading::default(), 0);
    for _ in 0..MOST_PAGES {
        let page = channel.page(before).await?;
        for message in page.messages {
            if since.is_some_and(|since| message.at < since) {
                return Ok(reading);
            }
            let line = message.line(zone, most_tokens);
            tokens += estimate_tokens(&line);
            if tokens > most_tokens && !reading.lines.is_empty() {
                reading.cut_at = before;
                return Ok(reading);
            }
            reading.lines.push(line);
            before = Some(message.id);
        }
        before = page.next;
        if before.is_none() {
            break;
        }
    }
    reading.cut_at = before;
    Ok(reading)
}

/// A time without a date is the last such time that has passed.
fn moment(written: &str, zone: &TimeZone) -> Result<Timestamp, ToolError> {
    let (written, now) = (written.trim(), Timestamp::now());
    let local = |time: civil::DateTime| zone.to_timestamp(time);
    let on_the_clock = || {
        let time: civil::Time = format!("{written:0>5}").parse()?;
        let today = zone.to_datetime(now).date();
        match local(today.to_datetime(time))? {
            moment if moment <= now => Ok(moment),
            _ => local(today.yesterday()?.to_datetime(time)),
        }
    };
    let parsed = written.parse().or_else(|_| local(written.parse()?));
    parsed.or_else(|_| on_the_clock()).map_err(|_| {
        let written = quoted(written);
        ToolError::refused(format!("{written} is not a time; write YYYY-MM-DD HH:MM"))
    })
}
