//! `remember`, `recall`, `forget` and `capture`.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::output::Output;
use crate::{
    access::{Caller, OwnerInPrivate},
    forgetting,
    keepsakes::Hit,
    services::Services,
    terminal,
    text::one_line,
    tools::{self, Context, NoArguments, RememberArguments, RememberImage, TakePicture, Tool},
};

pub async fn remember(
    services: &Arc<Services>,
    file: &Path,
    arguments: RememberArguments,
    output: Output,
) -> Result<()> {
    let picture = terminal::open_picture(file).await?;
    let context = Context::for_person(services, Caller::at_terminal()).sharing(vec![picture]);
    let kept = tools::invoke::<RememberImage>(&context, arguments).await;
    let kept = kept.map_err(|miss| anyhow!(RememberImage::undone(&miss)))?;
    output.print(
        &json!({ "id": kept.id, "width": kept.width, "height": kept.height }),
        [RememberImage::receipt(&kept)],
    )
}

pub async fn recall(
    services: &Arc<Services>,
    query: &str,
    limit: u32,
    output: Output,
) -> Result<()> {
    let search = async |query: &str| {
        services
            .keepsakes
            .search(Caller::at_terminal(), query, limit as usize)
            .await
    };
    if query != "-" {
        ensure!(!query.trim().is_empty(), tools::EMPTY_QUERY);
        return print_hits(&search(query).await?, "\n", output);
    }
    let mut queries = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(query) = queries.next_segment().await? {
        print_hits(
            &search(&String::from_utf8_lossy(&query)).await?,
            "\t",
            output,
        )?;
    }
    Ok(())
}

fn print_hits(hits: &[Hit], separator: &str, output: Output) -> Result<()> {
    let (mut records, mut lines) = (Vec::new(), Vec::new());
    for Hit { keepsake, score } in hits {
        let (about, path) = (&keepsake.description.about, keepsake.path.to_string_lossy());
        records.push(json!({ "id": keepsake.id, "name": keepsake.name, "about": about, "path": path, "score": score }));
        lines.push(format!("#{}  {}  {path}", keepsake.id, one_line(about)));
    }
    let text = if hits.is_empty() {
        format!("{}.", tools::NONE_SAVED)
    } else {
        lines.join(separator)
    };
    output.print(&records, [text])
}

pub async fn forget(services: &Arc<Services>, name: &str, output: Output) -> Result<()> {
    let forgotten = forgetting::forget(services, OwnerInPrivate::at_terminal(), name).await?;
    output.print(
        &json!({ "forgotten": name }),
        [format!("Forgot {forgotten}.")],
    )
}

pub async fn capture(services: &Arc<Services>, output: Output) -> Result<()> {
    let context = Context::for_person(services, Caller::at_terminal());
    let capture = tools::invoke::<TakePicture>(&context, NoArguments {}).await;
    let capture = capture.map_err(|miss| anyhow!(TakePicture::undone(&miss)))?;
    let path = capture.path.to_string_lossy();
    let record = json!({ "path": path, "note": capture.note.to_string_lossy() });
    output.print(
        &record,
        [tools::PICTURE_TAKEN.to_owned(), path.into_owned()],
    )
}
