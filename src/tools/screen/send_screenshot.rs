//! `send_screenshot`: the screen for the owner's own eyes. The model can only offer it, unless
//! they asked in a channel to post it there: then it comes as the preview of that post.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    looking::{explain, require_open},
    marks::{self, Mark},
};
use crate::{
    base::{access::Conversation, egress, text::sentence},
    engines::picture::{self, Jpeg},
    people::{
        persona::{Face, Persona},
        settings::Source,
    },
    sight::screen::Snapshot,
    tools::{Call, Context, Guard, Kind, Lines, Offer, Presented, Tool, ToolError, Upload},
};

pub struct SendScreenshot;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    /// A window or monitor, if named.
    source: Option<String>,
    /// For the whole channel to see.
    post: Option<bool>,
    /// Shows them where, on the whole screen that you looked at.
    marks: Option<Vec<Mark>>,
}

impl SendScreenshot {
    /// Takes one on the owner's own word, and returns a sentence and the file. No model sees it.
    pub async fn take(
        context: &Context,
        source: Option<Source>,
    ) -> Result<(String, Upload), ToolError> {
        let owner = context.caller.owner_in_private()?;
        context.require_timeliness()?;
        let (services, was_named) = (&context.services, source.is_some());
        let view = services.settings().await?.view().at(source);
        let taken = async {
            let frame = services.screen.look(owner, &view).await?;
            frame.screenshot(owner, &[], Upload::MAX_ALONE).await
        };
        match taken.await {
            Ok(taken) => Self::send(context, "a screenshot of", taken).await,
            Err(error) => Err(explain(services, owner, &view, was_named, error).await),
        }
    }

    /// The same for a frame that the model marked, with the lines of its legend.
    pub async fn take_marked(
        context: &Context,
        id: u32,
    ) -> Result<((String, Upload), Vec<String>), ToolError> {
        let (marked, legend) = marks::take(context, id).await?;
        let sent = Self::send(context, "my marked picture of", marked).await?;
        Ok((sent, legend))
    }

    async fn send(
        context: &Context,
        kind: &str,
        taken: Snapshot,
    ) -> Result<(String, Upload), ToolError> {
        let (upload, shrunk) = for_owner(context, "screenshot.jpg", taken.jpeg).await?;
        let remarks = taken
            .masked
            .map(|it| it.clause().to_owned())
            .into_iter()
            .chain(shrunk);
        let remarks: String = remarks.map(|remark| format!("; {remark}")).collect();
        Ok((
            format!("Here is {kind} {}{remarks}.", taken.subject),
            upload,
        ))
    }
}

/// A picture of the screen as a file for the owner, and a clause if it had to shrink.
pub async fn for_owner(
    context: &Context,
    name: &str,
    jpeg: Jpeg,
) -> Result<(Upload, Option<String>), ToolError> {
    let full_width = jpeg.width;
    let copy = picture::marked_within(jpeg, Upload::MAX_ALONE).await;
    let copy = copy.map_err(|error| ToolError::Failed(format!("the picture {error}")))?;
    if context.caller.conversation != Conversation::Terminal {
        let (to, what) = (
            "Discord".to_owned(),
            "a picture of the screen, for you alone".to_owned(),
        );
        egress::record(&context.services.store, to, what).await?;
    }
    let shrunk = (copy.width < full_width).then(|| {
        format!(
            "this copy is shrunk to {}×{} to fit Discord's limit",
            copy.width, copy.height
        )
    });
    let upload = Upload {
        name: name.to_owned(),
        bytes: copy.bytes,
    };
    Ok((upload, shrunk))
}

impl Tool for SendScreenshot {
    const NAME: &'static str = "send_screenshot";
    const KIND: Kind = Kind::Read {
        status: "getting a screenshot ready…",
    };
    const LINES: Lines = Lines {
        before: "One moment.",
        heartbeat: None,
        success: "Ready.",
        failure: "I can't send one.",
        starting_face: Face::Focused,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;
    const TIMEOUT: std::time::Duration = super::looking::TIMEOUT;

    const GUARD: Option<Guard> = Some(Guard::Preview);

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(context: &Context) -> bool {
        context.caller.owner().is_ok()
    }

    async fn run(
        Call {
            context, is_held, ..
        }: Call<'_>,
        arguments: Arguments,
    ) -> Result<Presented, ToolError> {
        context.caller.owner_in_private()?;
        if let Some(marks) = arguments.marks.filter(|marks| !marks.is_empty()) {
            return marks::offer(context, marks).await;
        }
        let source = arguments.source.as_deref().and_then(Source::named);
        let source = source.or(context.source.clone());
        let is_a_preview = arguments.post == Some(true) && context.can_post && !is_held;
        if !is_a_preview || !context.services.settings().await?.screen {
            require_open(context, source.as_ref()).await?;
            return context.present_offer(Offer::screenshot(source));
        }
        let (remark, upload) = Self::take(context, source).await?;
        context.add_caveat(remark);
        Ok(Presented {
            for_model: "A preview is attached to your answer, with a button that posts it. You do not see it.".to_owned(),
            upload: Some(upload),
            ..Presented::default()
        })
    }

    /// Marks are only ever offered, and the second reading has not seen their frame.
    fn reconcile(first: Arguments, own: Option<Arguments>) -> Option<Arguments> {
        match first.marks.as_deref() {
            None | Some([]) => own,
            Some(_) => Some(first),
        }
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }

    fn undone(error: &ToolError) -> String {
        sentence(&format!("No screenshot was sent: {error}"))
    }
}
