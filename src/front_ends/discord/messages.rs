//! Ordinary messages: which are for her, who is let in, and the move of a private turn to the DM.

use serenity::all::{Attachment, Message, MessageType};

use super::{
    Bot, MESSAGE_CONTENT_FIX, attachments,
    outlet::Destination,
    reply::{DiscordReply, MustMove},
    rest::RestError,
    voice_message,
};
use crate::{
    agent::{Answer, File, Lane, Quote, Ticket, TurnError, TurnRequest},
    base::access::{Asker, Caller, ChannelId, ServerId, UserId},
    people::{
        guests::{self, GuestTurn},
        persona::Face,
        settings::Settings,
    },
};

/// A resumed session replays what came while the computer slept. None lasts a day, so an older date
/// is no delay but a wrong clock.
const LATE_SECONDS: std::ops::Range<i64> = 120..86_400;

struct Arrival<'a> {
    bot: &'a Bot,
    message: &'a Message,
    author: UserId,
    channel: ChannelId,
    server: Option<ServerId>,
    /// The ways that a mention of her is written here.
    her_mentions: Vec<String>,
}

/// Nothing is awaited before the message has its place in line, so turns keep their order.
pub async fn receive(bot: &Bot, message: &Message) {
    if !bot.recent.is_new(message.id) || !is_written_by_a_person(message) {
        return;
    }
    let arrival = Arrival::new(bot, message);
    let request = arrival.request();
    let lane = Lane::of(&request);
    let ticket = bot.queue.join(lane);
    let earlier = bot.recent.pictures_before(message, arrival.is_addressed());
    arrival.answer(request, earlier, lane, ticket).await;
}

pub fn is_written_by_a_person(message: &Message) -> bool {
    let is_from_a_person =
        !message.author.bot && !message.author.system && message.webhook_id.is_none();
    is_from_a_person
        && matches!(
            message.kind,
            MessageType::Regular | MessageType::InlineReply
        )
}

impl<'a> Arrival<'a> {
    fn new(bot: &'a Bot, message: &'a Message) -> Self {
        let (her, server) = (
            bot.application.user,
            message.guild_id.map(|id| ServerId(id.get())),
        );
        let role = server.and_then(|server| bot.directory.own_role(server));
        let role = role
            .filter(|role| message.mention_roles.contains(role))
            .map(|role| format!("<@&{role}>"));
        Self {
            bot,
            message,
            author: UserId(message.author.id.get()),
            channel: ChannelId(message.channel_id.get()),
            server,
            her_mentions: [format!("<@{her}>"), format!("<@!{her}>")]
                .into_iter()
                .chain(role)
                .collect(),
        }
    }

    fn request(&self) -> TurnRequest {
        let asker = self.bot.owners.identify(self.author);
        let caller = match self.server {
            Some(server) => {
                Caller::in_channel(asker, self.bot.directory.venue(server, self.channel))
            }
            None => Caller::in_private(asker, self.author, None),
        };
        let nickname = self
            .message
            .member
            .as_ref()
            .and_then(|member| member.nick.as_deref());
        let speaker = nickname.unwrap_or(self.message.author.display_name());
        let age = self.bot.rest.now() - self.message.timestamp.unix_timestamp();
        TurnRequest {
            is_late: LATE_SECONDS.contains(&age),
            ..TurnRequest::new(caller, speaker.to_owned(), &self.own_words())
        }
    }

    /// The text without the mention that calls her, and with names in place of other mentions.
    fn own_words(&self) -> String {
        let mut text = self.message.content.trim();
        for mention in &self.her_mentions {
            text = text
                .strip_prefix(mention)
                .map_or(text, |rest| rest.trim_start_matches([',', ':', ' ']));
            text = text.strip_suffix(mention).unwrap_or(text);
        }
        let named = |text: String, user: &serenity::all::User| {
            text.replace(
                &format!("<@{}>", user.id),
                &format!("@{}", user.display_name()),
            )
        };
        self.message.mentions.iter().fold(text.to_owned(), named)
    }

    fn pings_her(&self) -> bool {
        self.message.mentions_user_id(self.bot.application.user.0)
    }

    fn names_her(&self) -> bool {
        let has_role = self
            .her_mentions
            .iter()
            .any(|mention| mention.starts_with("<@&"));
        has_role
            || (self.pings_her()
                && self
                    .her_mentions
                    .iter()
                    .any(|mention| self.message.content.contains(mention)))
    }

    fn is_addressed(&self) -> bool {
        let replied_to = self.message.referenced_message.as_ref();
        let is_reply =
            replied_to.is_some_and(|earlier| earlier.author.id == self.bot.application.user.0);
        self.server.is_none() || self.pings_her() || self.names_her() || is_reply
    }

    async fn answer(
        &self,
        mut request: TurnRequest,
        earlier: Vec<Attachment>,
        mut lane: Lane,
        mut ticket: Ticket,
    ) {
        let reply_to = self.server.map(|_| self.message.id.get());
        let nonce = self.message.id.to_string();
        let mut reply = DiscordReply::new(
            self.bot,
            Destination::Channel {
                channel: self.channel,
                nonce,
                reply_to,
            },
        );
        let earlier = match self.admit(request.caller.asker, &mut reply.answer).await {
            Ok(Admission::Ignored) => return,
            Ok(Admission::Admitted {
                guest_turn,
                hears_everything,
            }) => {
                request.guest_turn = guest_turn;
                let earlier = if hears_everything { &[] } else { &earlier[..] };
                self.hear(&mut request, &mut reply).await.map(|()| earlier)
            }
            Err(stopped) => Err(stopped),
        };
        let earlier = match earlier {
            Ok(earlier) => earlier,
            Err(stopped) => {
                let _in_order = ticket.wait().await;
                return reply.end_with(stopped.explain(&request)).await;
            }
        };
        if Lane::of(&request) != Lane::ScreenSwitch {
            self.enclose(&mut request, earlier).await;
        } else if !self.bot.recent.is_latest_switch(self.message.id) && request.is_spoken {
            return reply
                .end_with("You have switched screen pictures since, so I left them as they are.")
                .await;
        } else if lane != Lane::ScreenSwitch {
            // It was spoken, so its lane is known only now.
            (lane, ticket) = (Lane::ScreenSwitch, self.bot.queue.join(Lane::ScreenSwitch));
        }
        // A conversation stays held until its answer is out; the screen switch only while it is
        // set.
        let guard = ticket.wait().await;
        let (for_turn, for_answer) = if lane == Lane::ScreenSwitch {
            (Some(guard), None)
        } else {
            (None, Some(guard))
        };
        if let Err(MustMove) = reply.run(&request, for_turn).await {
            self.move_to_dm(&request, reply, for_answer).await;
        }
    }

    /// Must be the first thing that a message awaits, or it loses its place among its author's.
    async fn admit(&self, asker: Asker, answer: &mut Answer) -> Result<Admission, TurnError> {
        let _in_order = self
            .bot
            .queue
            .join(Lane::Admission(self.author))
            .wait()
            .await;
        let store = &self.bot.services.store;
        let settings = match Settings::load(store).await {
            Err(_) if !self.is_addressed() => return Ok(Admission::Ignored),
            loaded => loaded?,
        };
        let door = match asker {
            Asker::Owner(_) => Ok(()),
            Asker::Guest(_) => guests::door(&settings, self.server),
        };
        let can_read =
            self.bot.application.reads_all_messages || self.server.is_none() || self.pings_her();
        let hears_everything =
            settings.channels.contains(&self.channel) && can_read && door.is_ok();
        if !self.is_addressed() && !hears_everything {
            return Ok(Admission::Ignored);
        }
        door?;
        if !can_read {
            return Err(TurnError::Plainly(format!(
                "Discord hides that message from me, so mention me by name. For replies to work, my owner can {MESSAGE_CONTENT_FIX}"
            )));
        }
        let guest_turn = match (asker, self.server) {
            (Asker::Guest(guest), _) => Some(guests::admit(store, guest).await??),
            (Asker::Owner(owner), Some(server))
                if self.names_her() && !settings.servers.contains(&server) =>
            {
                Settings::update(store, owner, move |settings| {
                    settings.servers.insert(server)
                })
                .await?;
                answer.notices.push(
                    "-# Friends in this server can now talk to me. /settings changes that."
                        .to_owned(),
                );
                None
            }
            (Asker::Owner(_), _) => None,
        };
        Ok(Admission::Admitted {
            guest_turn,
            hears_everything,
        })
    }

    /// The words of a voice message stand as if they had been typed.
    async fn hear(
        &self,
        request: &mut TurnRequest,
        reply: &mut DiscordReply<'_>,
    ) -> Result<(), TurnError> {
        if let Some(recording) = voice_message::recording(self.message) {
            let heard = reply.listen(recording).await;
            request.text =
                heard.map_err(|error| TurnError::Plainly(error.explain(request.caller)))?;
            request.is_spoken = true;
            reply.show_heard(&request.text);
        }
        Ok(())
    }

    /// Adds the message's files and what it quotes, or else the pictures posted just before it.
    async fn enclose(&self, request: &mut TurnRequest, earlier: &[Attachment]) {
        let (bot, message) = (self.bot, self.message);
        let attached = if request.is_spoken {
            &[]
        } else {
            &message.attachments[..]
        };
        (request.files, request.quotes) = tokio::join!(
            attachments::files(bot, attached),
            attachments::forwarded(bot, message)
        );
        if let Some(replied_to) = &message.referenced_message {
            let mut quotes = attachments::quotes_in(bot, replied_to).await;
            let is_blank = quotes
                .iter()
                .all(|quote| quote.text.is_empty() && quote.files.is_empty());
            if is_blank && !bot.application.reads_all_messages {
                let hidden = format!(
                    "Discord hides the message that you replied to; my owner can {MESSAGE_CONTENT_FIX}."
                );
                quotes[0].files.push(File::Unread(hidden));
            }
            request.quotes.extend(quotes);
        } else if request.files.is_empty() && request.quotes.is_empty() && !earlier.is_empty() {
            let files = attachments::files(bot, earlier).await;
            request.quotes.push(Quote {
                source: "their previous message".to_owned(),
                is_hers: false,
                text: String::new(),
                files,
            });
        }
    }

    /// The DM is proved open before anything private runs. `channel_turn` is released once the
    /// channel has its one line, so that the channel does not wait for the private answer.
    async fn move_to_dm(
        &self,
        request: &TurnRequest,
        mut in_channel: DiscordReply<'_>,
        channel_turn: impl Send,
    ) {
        let request = request.moved_to(Caller::in_private(request.caller.asker, self.author, None));
        let ticket = self.bot.queue.join(Lane::of(&request));
        let opened = self.open_dm().await;
        in_channel.answer.text.clear();
        in_channel.answer.face = Face::Neutral;
        in_channel.answer.pictures.clear();
        let line = match &opened {
            Ok(_) => "That is private, so I am answering in your DM.",
            Err(error) => {
                tracing::warn!("the owner's DM could not be opened: {error}");
                "That is private, and I could not DM you, so I did nothing. Allow DMs from this server, or use /ask."
            }
        };
        in_channel.end_with(line).await;
        drop(channel_turn);
        if let Ok(mut in_dm) = opened {
            if request.is_spoken {
                in_dm.show_heard(&request.text);
            }
            let _in_order = ticket.wait().await;
            // A private place is never too public, so this does not move again.
            let _ = in_dm.run(&request, ()).await;
        }
    }

    async fn open_dm(&self) -> Result<DiscordReply<'a>, RestError> {
        let nonce = format!("d{}", self.message.id);
        let mut reply = DiscordReply::new(
            self.bot,
            Destination::dm(self.bot, self.author, nonce).await?,
        );
        reply.heading = Some(format!("You asked in <#{}>", self.channel));
        reply.draft().await?;
        Ok(reply)
    }
}

enum Admission {
    /// Not meant for her.
    Ignored,
    Admitted {
        guest_turn: Option<GuestTurn>,
        hears_everything: bool,
    },
}
