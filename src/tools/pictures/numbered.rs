//! Kept pictures that a call names by their numbers.

use crate::{
    base::{access::Denied, text::quoted},
    sight::keepsakes::Numbers,
    tools::{Context, ToolError},
};

/// The ids of those that may be shown here, and the numbers that name none.
pub async fn some(context: &Context, numbers: Numbers) -> Result<(Vec<i64>, Numbers), ToolError> {
    let (ids, missing) = context
        .services
        .keepsakes
        .numbered(context.caller, numbers)
        .await?;
    // Whether such a picture exists elsewhere is itself private.
    if !missing.is_empty() && context.caller.may_move() {
        return Err(Denied::NeedsPrivacy.into());
    }
    match ids.is_empty() {
        true => Err(not_found(&missing)),
        false => Ok((ids, missing)),
    }
}

pub fn parse(typed: &str) -> Result<Numbers, ToolError> {
    Numbers::parse(typed).ok_or_else(|| {
        ToolError::refused(format!(
            "{} is not kept pictures' numbers; write them as 3, 7-9",
            quoted(typed)
        ))
    })
}

/// For a change, which is made to all that were named or to none.
pub async fn all(context: &Context, typed: &str) -> Result<Vec<i64>, ToolError> {
    match some(context, parse(typed)?).await? {
        (ids, missing) if missing.is_empty() => Ok(ids),
        (_, missing) => Err(not_found(&missing)),
    }
}

fn not_found(missing: &Numbers) -> ToolError {
    ToolError::NotFound(format!(
        "there is no kept picture {missing} here; /pictures shows each one's number"
    ))
}
