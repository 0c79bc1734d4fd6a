//! `take_picture`: saves the screen to the Files library, on the owner's own word only.

use super::{Call, Context, Kind, Miss, NoArguments, Origin, Presented, Tool};
use crate::{persona::Persona, screen::Capture, store::StoreError};

pub const PICTURE_TAKEN: &str = "Picture taken.";

pub struct TakePicture;

impl TakePicture {
    pub fn receipt(capture: &Capture) -> String {
        format!("Saved {} as {}", capture.subject, capture.name)
    }
}

impl Tool for TakePicture {
    const NAME: &'static str = "take_picture";
    const KIND: Kind = Kind::Write {
        undone: "No picture was taken",
    };

    type Arguments = NoArguments;
    type Output = Capture;

    fn is_offered(_: &Context) -> bool {
        false
    }

    async fn run(Call { context, .. }: Call<'_>, _: NoArguments) -> Result<Capture, Miss> {
        context.caller.owner()?;
        if context.origin == Origin::Model {
            return Err(Miss::refused(
                "the model may not take one; the owner can say \"take a picture\" or use /capture",
            ));
        }
        let owner = context.caller.owner_in_private()?;
        let services = &context.services;
        let source = services.settings().await?.source;
        let snapshot = services
            .screen
            .snapshot(owner, &source)
            .await
            .map_err(Miss::refused)?;
        Ok(services
            .captures
            .save(snapshot)
            .await
            .map_err(StoreError::from)?)
    }

    fn present(capture: Capture, _: &Persona) -> Presented {
        Presented {
            for_model: PICTURE_TAKEN.to_owned(),
            receipt: Some(Self::receipt(&capture)),
            ..Presented::default()
        }
    }
}
