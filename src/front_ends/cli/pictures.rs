//! `remember`, `recall`, `list`, `forget` and `capture`.

use std::{path::Path, sync::Arc};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{
    arguments::{List, Recall},
    input::Inputs,
    output::Output,
    progress,
};
use crate::{
    app::{forgetting, services::Services},
    base::{access::identity::terminal_caller, store::Erasure, text::one_line},
    engines::inference::Patience,
    front_ends::terminal,
    sight::keepsakes::Hit,
    tools,
    tools::{
        Context, ListArguments, ListPictures, NoArguments, RecallArguments, RecallImage,
        RememberArguments, RememberImage, TakePicture, Tool,
    },
};

/// How many waiting pictures a search indexes first. A longer backlog is for `import` or the bot.
const CATCH_UP: u32 = 20;

pub async fn remember(
    services: &Arc<Services>,
    file: &Path,
    arguments: RememberArguments,
    output: Output,
) -> Result<()> {
    let picture = terminal::open_picture(file).await?;
    let context = Context::for_person(services, terminal_caller()).sharing(vec![picture]);
    let kept = tools::invoke::<RememberImage>(&context, arguments).await;
    let kept = kept.map_err(|error| anyhow!(RememberImage::undone(&error)))?;
    progress::index_or_say_why(services, 1).await;
    output.print(
        &json!({ "id": kept.first.id, "width": kept.first.width, "height": kept.first.height }),
        [kept.receipt()],
    )
}

pub async fn recall(services: &Arc<Services>, search: Recall, output: Output) -> Result<()> {
    let Recall {
        query,
        image,
        from,
        to,
        limit,
    } = search;
    let shared =
        futures_util::future::try_join_all(image.iter().map(|path| terminal::open_picture(path)))
            .await?;
    let context = Context::for_person(services, terminal_caller()).sharing(shared);
    progress::index(services, CATCH_UP).await;

    let mut last_caveat = None;
    let mut search = async |query: String| {
        let arguments = RecallArguments {
            query,
            from: from.clone(),
            to: to.clone(),
            like_shared: Some(image.is_some()),
            nearest: None,
        };
        let found =
            RecallImage::search(&context, arguments, limit as usize, Patience::Endless).await?;
        if let Some(caveat) = found
            .caveat
            .filter(|caveat| last_caveat.as_ref() != Some(caveat))
        {
            eprintln!("{}", one_line(last_caveat.insert(caveat)));
        }
        if found.ranked.len() > found.hits.len() {
            let (shown, all) = (found.hits.len(), found.ranked.len());
            eprintln!("These are the best {shown} of {all}; --limit shows more.");
        }
        anyhow::Ok(found.hits)
    };
    let mut queries = Inputs::new(&query);
    while let Some(query) = queries.next().await? {
        let hits = if query.is_empty() && queries.are_lines() {
            Vec::new()
        } else {
            search(query).await?
        };
        print_hits(&hits, queries.separator(), output)?;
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
        tools::NONE_SAVED.to_owned()
    } else {
        lines.join(separator)
    };
    output.print(&records, [text])
}

pub async fn list(services: &Arc<Services>, list: List, output: Output) -> Result<()> {
    let context = Context::for_person(services, terminal_caller());
    if list.query.is_empty() && !list.duplicates {
        progress::survey(services, CATCH_UP).await?;
    } else {
        progress::index(services, CATCH_UP).await;
    }
    let filter = [Some(list.query.join(" ")), list.from, list.to, list.album];
    let mut arguments = ListArguments::new(filter).on_page(list.page);
    arguments.duplicates = Some(list.duplicates);
    let page =
        ListPictures::page(&context, &arguments, list.limit as usize, Patience::Endless).await?;
    if let Some(caveat) = &page.listing.caveat {
        eprintln!("{}", one_line(caveat));
    }
    let records = page.rows.iter().map(|row| {
        let (kept, words) = (&row.keepsake, &row.keepsake.description);
        let known = &row.circumstances;
        json!({
            "id": kept.id, "name": kept.name, "about": words.about, "note": words.note, "kind": words.kind,
            "time": kept.kept_at, "albums": row.albums, "text": row.printed, "path": kept.path.to_string_lossy(),
            "taken": known.taken, "printed_dates": known.printed, "place": known.place, "copy_of": row.copy_of,
        })
    });
    let result = json!({
        "total": page.listing.ids.len(), "page": page.number, "pages": page.pages, "pictures": Vec::from_iter(records),
    });
    let rows = terminal::page_rows(&page, "--page ").into_iter();
    output.print(
        &result,
        rows.map(|(number, rest)| format!("{number}  {rest}").trim().to_owned()),
    )
}

pub async fn forget(services: &Arc<Services>, name: &str, output: Output) -> Result<()> {
    let forgotten = forgetting::forget(services, terminal_caller(), name).await?;
    let is_finished = forgotten.erasure == Erasure::Finished;
    output.print(
        &json!({ "forgotten": name, "ids": forgotten.ids, "finished": is_finished }),
        [forgotten.sentence],
    )
}

pub async fn capture(services: &Arc<Services>, output: Output) -> Result<()> {
    let context = Context::for_person(services, terminal_caller());
    let capture = tools::invoke::<TakePicture>(&context, NoArguments {}).await;
    let capture = capture.map_err(|error| anyhow!(TakePicture::undone(&error)))?;
    eprintln!("{}", one_line(&TakePicture::receipt(&capture)));
    let path = capture.path.to_string_lossy();
    let record = json!({ "path": path, "note": capture.note.to_string_lossy() });
    output.print(&record, [TakePicture::reply(&capture), path.into_owned()])
}
