//! The frames of one watched source. All of its watches share them, and one worker takes them.

use std::time::Duration;

use tokio::{sync::Mutex, time::Instant};

use super::{Screen, changes::Cells, error::CaptureError, frame::Frame, protocol::Masked};
use crate::{base::access::OwnerInPrivate, engines::model::Image, people::settings::View};

/// A frame older than this is not shared.
const FRESH: Duration = Duration::from_secs(3);

pub struct Feed(Mutex<Latest>);

struct Latest {
    frame: Option<Frame>,
    /// `None` if the frame is kept only for its worker.
    taken: Option<Taken>,
}

struct Taken {
    view: View,
    at: Instant,
    cost: Duration,
    cells: Cells,
}

pub struct Glimpse {
    /// Set if the frame is due for a check.
    pub picture: Option<Image>,
    pub masked: Option<Masked>,
    pub taken_at: Instant,
    /// How long it took to take.
    pub cost: Duration,
}

impl Feed {
    pub(super) fn new(first: Frame) -> Self {
        Self(Mutex::new(Latest {
            frame: Some(first),
            taken: None,
        }))
    }

    /// A frame taken later than `after`. It is taken now, unless another watch has just done that.
    pub async fn next(
        &self,
        screen: &Screen,
        owner: OwnerInPrivate,
        view: &View,
        after: Instant,
        is_due: impl FnOnce(Cells) -> bool,
    ) -> Result<Glimpse, CaptureError> {
        let mut latest = self.0.lock().await;
        let serves = |it: &Taken| it.at > after && it.at.elapsed() < FRESH && it.view == *view;
        let (frame, taken) = match (latest.frame.take(), latest.taken.take().filter(serves)) {
            (Some(frame), Some(taken)) => (frame, taken),
            (last, _) => {
                let at = Instant::now();
                let frame = screen.look_again(owner, view, last).await?;
                let taken = Taken {
                    cells: frame.cells().await?,
                    cost: at.elapsed(),
                    view: view.clone(),
                    at,
                };
                (frame, taken)
            }
        };
        let glimpse = Glimpse {
            picture: match is_due(taken.cells.clone()) {
                true => Some(frame.for_model().await?),
                false => None,
            },
            masked: frame.masked,
            taken_at: taken.at,
            cost: taken.cost,
        };
        (latest.frame, latest.taken) = (Some(frame), Some(taken));
        Ok(glimpse)
    }
}
