//! A message on its way to an answer: admitted, queued, run, and perhaps moved to the DM.

use std::sync::Arc;

use super::{
    Agent, Event, Events, Responder, TurnError, TurnRequest,
    cancellation::CancelSignal,
    queue::{Lane, Ticket},
    turn,
};
use crate::base::access::{Caller, Denied};

const SERVER_OPENED: &str = "-# Friends in this server can now talk to me. /settings changes that.";
const SWITCHED_SINCE: &str = "You have switched screen pictures since, so I left them as they are.";
const MOVED: &str = "That is private, so I am answering in your DM.";
const NOT_MOVED: &str = "That is private, and I could not DM you, so I did nothing. Allow DMs from this server, or use /ask.";

pub struct AcceptedTurn {
    agent: Arc<Agent>,
    request: TurnRequest,
    ticket: Ticket,
    signal: CancelSignal,
}

/// A turn that is over. Its conversation waits until this is dropped, so answers go out in order.
struct EndedTurn {
    request: TurnRequest,
    ended: Result<(), TurnError>,
    _ticket: Option<Ticket>,
}

impl Agent {
    /// Gives the message its place in line. It does not wait, so messages keep their order.
    pub fn accept(self: &Arc<Self>, request: TurnRequest) -> AcceptedTurn {
        AcceptedTurn {
            agent: Arc::clone(self),
            ticket: self.queue.join(Lane::of(&request)),
            signal: self.open_turns.open(&request),
            request,
        }
    }

    /// The DM is proved open before anything private runs.
    async fn move_to_dm(self: &Arc<Self>, in_channel: EndedTurn, responder: &mut impl Responder) {
        let request = &in_channel.request;
        responder.apply(Event::Restarted);
        let asker = request.caller.asker;
        let in_private =
            |account| self.accept(request.moved_to(Caller::in_private(asker, account, None)));
        let moved = request.arrival.account.map(in_private);
        let opened = moved.zip(responder.open_dm(request).await);
        let line = if opened.is_some() { MOVED } else { NOT_MOVED };
        responder
            .finish(request, Err(TurnError::Plainly(line.to_owned())))
            .await;
        // The channel does not wait for the private answer.
        drop(in_channel);
        if let Some((moved, mut in_dm)) = opened {
            moved.run(Ok(()), &mut in_dm).await.finish(&mut in_dm).await;
        }
    }
}

impl AcceptedTurn {
    /// Ends in one answer or one explanation, unless the message was not meant for her.
    pub async fn answer(mut self, responder: &mut impl Responder) {
        let prepared = match self.agent.admit(&self.request).await {
            Ok(None) => return,
            Ok(Some(admission)) => {
                self.request.admission = admission;
                if admission.opened_server {
                    responder.apply(Event::Notice(SERVER_OPENED.to_owned()));
                }
                self.prepare(responder).await
            }
            Err(refusal) => Err(refusal),
        };
        let agent = Arc::clone(&self.agent);
        let turn = self.run(prepared, responder).await;
        match turn.ended {
            Err(TurnError::Denied(Denied::NeedsPrivacy)) => agent.move_to_dm(turn, responder).await,
            _ => turn.finish(responder).await,
        }
    }

    /// Reads a voice message as if it had been typed, and fetches the message's files.
    async fn prepare(&mut self, responder: &mut impl Responder) -> Result<(), TurnError> {
        let Self {
            agent,
            request,
            ticket,
            signal,
        } = self;
        let prepare = async {
            let heard = responder.transcribe(request.caller).await?;
            let was_heard = heard.is_some();
            if let Some(words) = heard {
                request.set_spoken_words(&words);
            }
            if request.screen_switch().is_none() {
                return responder.enclose(request).await;
            }
            let is_latest = request
                .arrival
                .id
                .is_none_or(|id| agent.is_latest_switch(id));
            if was_heard {
                if !is_latest {
                    return Err(TurnError::Plainly(SWITCHED_SINCE.to_owned()));
                }
                // Its lane is known only now that its words are.
                *ticket = agent.queue.join(Lane::ScreenSwitch);
            }
            Ok(())
        };
        signal.interrupt(prepare).await
    }

    /// Even a refusal waits for its place, so that it does not come before an earlier answer.
    async fn run(
        self,
        prepared: Result<(), TurnError>,
        responder: &mut impl Responder,
    ) -> EndedTurn {
        let Self {
            agent,
            request,
            mut ticket,
            mut signal,
        } = self;
        let wait = async {
            ticket.wait().await;
            prepared
        };
        if let Err(error) = signal.interrupt(wait).await {
            return EndedTurn {
                request,
                ended: Err(error),
                _ticket: Some(ticket),
            };
        }
        let (events, receiver) = Events::channel();
        let turn = async {
            let (events, mut signal) = (events, signal);
            let cancelled = async {
                let reason = signal.received().await;
                events.until_interruptible().await;
                reason
            };
            let ended = tokio::select! {
                biased;
                reason = cancelled => Err(reason.into()),
                ended = Box::pin(turn::run(&agent.services, &request, &events)) => ended,
            };
            // The next screen switch must not wait while Discord is slow to take this answer.
            (
                ended,
                Some(ticket).filter(|_| request.screen_switch().is_none()),
            )
        };
        let ((ended, ticket), ()) = tokio::join!(turn, responder.follow(&request, receiver));
        EndedTurn {
            request,
            ended,
            _ticket: ticket,
        }
    }
}

impl EndedTurn {
    async fn finish(self, responder: &mut impl Responder) {
        responder.finish(&self.request, self.ended).await;
    }
}
