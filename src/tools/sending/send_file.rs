//! `send_file`: hands the person a table, a text or a zip of kept pictures.

use std::{collections::HashSet, io::Write, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    archive,
    delivery::{self, Sending, SentFile},
    file_name::FileName,
    table,
};
use crate::{
    base::{
        access::Conversation,
        disk::file_name,
        links, locale,
        text::{paragraphs, quoted, shorten},
    },
    people::persona::{Face, Persona},
    sight::keepsakes::Numbers,
    tools::{
        Call, Context, Kind, Lines, Presented, Tool, ToolError, Upload,
        calling::loose::Loose,
        pictures::{numbered, recall_image::ONLY_HERE},
    },
};

const LONGEST_NUMBERS: usize = 300;
const UNCLICKABLE: &str =
    "In the file, an address that may hold something private is written with [:].";

pub struct SendFile;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    name: String,
    #[schemars(with = "Option<Vec<Vec<String>>>")]
    rows: Option<Vec<Vec<Value>>>,
    text: Option<String>,
    #[schemars(with = "Option<String>")]
    pictures: Option<Loose>,
}

/// The arguments of this turn's finished calls. Small models repeat a call.
#[derive(Default)]
struct AlreadySent(HashSet<String>);

impl Tool for SendFile {
    const NAME: &'static str = "send_file";
    /// It changes nothing of hers, and an audit row would keep the file's words.
    const KIND: Kind = Kind::Read {
        status: "making the file…",
    };
    const LINES: Lines = Lines {
        before: "Let me put that in a file.",
        heartbeat: None,
        success: "Here it is.",
        failure: "I couldn't make that file.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };
    /// It may copy thousands of pictures.
    const TIMEOUT: Duration = Duration::from_secs(600);
    const IS_CORE: bool = false;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: Arguments,
    ) -> Result<Presented, ToolError> {
        let call = json!(arguments).to_string();
        if context
            .slots
            .with(|AlreadySent(calls)| calls.contains(&call))
        {
            return Ok(Presented {
                for_model: "Your answer has that file already.".to_owned(),
                ..Presented::default()
            });
        }
        // Some models fill in every argument, and leave the unused ones empty.
        let contents = (
            arguments
                .rows
                .filter(|rows| rows.iter().any(|row| !row.is_empty())),
            arguments.text.filter(|text| !text.is_empty()),
            arguments.pictures.filter(|numbers| !numbers.0.is_empty()),
        );
        let name = &arguments.name;
        let (sending, remarks) = match contents {
            (Some(rows), None, None) => (table(context, name, rows).await?, Vec::new()),
            (None, Some(words), None) => (text(context, name, words).await?, Vec::new()),
            (None, None, Some(Loose(numbers))) => pictures(context, name, &numbers).await?,
            _ => {
                return Err(ToolError::refused(
                    "give exactly one of rows, text and pictures",
                ));
            }
        };
        context.slots.with(|AlreadySent(calls)| calls.insert(call));
        let fates = sending.files.iter().map(|file| match file {
            SentFile::Attached(file) => {
                format!("{} is attached to your answer.", quoted(&file.name))
            }
            SentFile::Saved(path) => format!(
                "{} is saved in their Downloads folder.",
                quoted(&file_name(path))
            ),
        });
        let fates = Vec::from_iter(fates).join(" ");
        Ok(Presented {
            for_model: paragraphs([fates].into_iter().chain(remarks)),
            sending: Some(sending),
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

async fn table(
    context: &Context,
    name: &str,
    mut rows: Vec<Vec<Value>>,
) -> Result<Sending, ToolError> {
    if context.exposure().could_leak() {
        // Without a space, the next cell would count as part of a link.
        for cell in rows.iter_mut().flat_map(|row| row.iter_mut().rev().skip(1)) {
            if let Value::String(text) = cell
                && text.contains("://")
            {
                text.push(' ');
            }
        }
    }
    // Discord's messages name no locale, and a guest's is most likely the owner's.
    let locale = locale::of_user("LC_NUMERIC").await.unwrap_or_default();
    let name = FileName::with_extension(name, "csv");
    written(
        context,
        name,
        table::csv(&rows, &locale),
        "Sent a spreadsheet",
    )
    .await
}

async fn text(context: &Context, name: &str, text: String) -> Result<Sending, ToolError> {
    let name = FileName::of_text(name)
        .ok_or_else(|| ToolError::refused("give a spreadsheet as rows, and not as text"))?;
    written(context, name, text, "Sent a text file").await
}

/// A file of the model's own words, whose links are held to the same rule as an answer's.
async fn written(
    context: &Context,
    name: FileName,
    mut content: String,
    receipt: &str,
) -> Result<Sending, ToolError> {
    if content.len() > Upload::MAX_ALONE {
        return Err(ToolError::refused(
            "it is over 10 MB; send it as several files",
        ));
    }
    delivery::begin_file(context)?;
    if context.exposure().could_leak() {
        let harmless = links::unclickable(&content, |url| context.was_supplied(url));
        if harmless.matches(links::BROKEN).count() > content.matches(links::BROKEN).count() {
            context.add_caveat(UNCLICKABLE.to_owned());
        }
        content = harmless;
    }
    context.note_figures_in_file(&content);
    let bytes = content.into_bytes();
    let file = match context.caller.conversation {
        Conversation::Terminal => {
            delivery::save(context, name, move |mut file| file.write_all(&bytes))
                .await?
                .0
        }
        _ => SentFile::Attached(Upload {
            name: name.whole(),
            bytes,
        }),
    };
    Ok(Sending {
        files: vec![file],
        receipt: receipt.to_owned(),
    })
}

/// Also returns what the model should know of the zip.
async fn pictures(
    context: &Context,
    name: &str,
    numbers: &str,
) -> Result<(Sending, Vec<String>), ToolError> {
    let (ids, missing) = numbered::some(context, numbered::parse(numbers)?).await?;
    let keepsakes = context.services.keepsakes.get(context.caller, ids).await?;
    delivery::begin_file(context)?;
    let name = FileName::with_extension(name, "zip");
    let packed = match context.caller.conversation {
        Conversation::Terminal => archive::save(context, name, keepsakes).await?,
        _ => archive::attach(context, name, keepsakes).await?,
    };
    let short = |numbers: Numbers| shorten(&numbers.to_string(), LONGEST_NUMBERS);
    let inside = short(Numbers::of(packed.inside));
    let mut remarks = vec![format!("The pictures inside are {inside}.")];
    for (numbers, why) in [
        (
            missing,
            "Not in the zip, since there is no such kept picture here",
        ),
        (
            Numbers::of(packed.unreadable),
            "Not in the zip, since its file cannot be read",
        ),
        (
            Numbers::of(packed.scaled_down),
            "Scaled down to fit Discord's limit",
        ),
        (
            Numbers::of(packed.without_room),
            "Over what one answer can carry, so ask again for",
        ),
    ] {
        if !numbers.is_empty() {
            let sentence = format!("{why}: {}.", short(numbers));
            context.add_caveat(sentence.clone());
            remarks.push(sentence);
        }
    }
    remarks.extend(context.caller.may_move().then(|| ONLY_HERE.to_owned()));
    let sending = Sending {
        files: packed.files,
        receipt: format!("Sent a zip of kept pictures {inside}"),
    };
    Ok((sending, remarks))
}
