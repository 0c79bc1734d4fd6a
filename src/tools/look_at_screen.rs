//! `look_at_screen`: one picture a turn, for the model's eyes only.

use super::{Call, Context, Kind, Lines, NoArguments, Presented, Tool, ToolError};
use crate::{
    base::fence,
    engines::model::Part,
    people::{
        persona::{Face, Persona},
        settings::{SCREEN_LABEL, View},
    },
    sight::screen::ScreenPicture,
};

pub struct LookAtScreen;

pub enum Look {
    First(ScreenPicture),
    Again,
}

impl Tool for LookAtScreen {
    const NAME: &'static str = "look_at_screen";
    const KIND: Kind = Kind::Read {
        status: "looking at the screen…",
    };
    const LINES: Lines = Lines {
        before: "Let me look.",
        heartbeat: None,
        success: "I see it.",
        failure: "I can't see your screen.",
        starting_face: Face::Focused,
        failing_face: Face::Puzzled,
    };

    type Arguments = NoArguments;
    type Output = Look;

    fn is_offered(context: &Context) -> bool {
        context.caller.owner().is_ok() && context.model_sees()
    }

    async fn run(Call { context, .. }: Call<'_>, _: NoArguments) -> Result<Look, ToolError> {
        context.caller.owner()?;
        context.require_sight()?;
        context.require_timeliness()?;
        let view = allowed_view(context).await?;
        let owner = context.caller.owner_in_private()?;

        let mut is_first = false;
        let look = context.look.get_or_init(|| async {
            is_first = true;
            let picture = context
                .services
                .screen
                .look(owner, view.clone())
                .await
                .map_err(ToolError::refused)?;
            // The owner may have said stop, or blocked a window, while the worker ran.
            if allowed_view(context).await? != view {
                return Err(ToolError::refused(
                    "the source or the blocklist changed during the look; the owner can ask again",
                ));
            }
            Ok(picture)
        });
        let picture = look.await.clone()?;
        Ok(if is_first {
            Look::First(picture)
        } else {
            Look::Again
        })
    }

    fn present(look: Look, persona: &Persona) -> Presented {
        let Look::First(ScreenPicture {
            image,
            subject,
            masked,
        }) = look
        else {
            let for_model =
                "You have already looked this turn. Answer from that picture.".to_owned();
            return Presented {
                for_model,
                ..Presented::default()
            };
        };
        let source = fence::untrusted("the name of the source", &subject);
        let mut caption = persona.text("screen-caption").replace("{source}", &source);
        if let Some(masked) = masked {
            caption += &format!("\nIn this picture, {}.", masked.clause());
        }
        Presented {
            for_model: "The picture follows.".to_owned(),
            attachments: vec![Part::Text(caption), Part::Image(image)],
            picture_used: Some(format!("picture of {subject}")),
            ..Presented::default()
        }
    }
}

async fn allowed_view(context: &Context) -> Result<View, ToolError> {
    let settings = context.services.settings().await?;
    settings.screen.then(|| settings.view()).ok_or_else(|| {
        ToolError::refused(format!(
            "screen pictures are off; the owner can say \"turn on screen pictures\", or turn on \
             \"{SCREEN_LABEL}\" in /settings"
        ))
    })
}
