//! `list_pictures`: counts and lists keepsakes with their text. It sends no picture.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{recall_image::ONLY_HERE, recalled::details, when_and_where};
use crate::{
    base::{
        fence,
        text::{counted, folded, paragraphs, quoted},
    },
    engines::inference::Patience,
    people::persona::{Face, Persona},
    sight::keepsakes::{Filter, Listed, Listing, Numbers, Period},
    tools::{
        Call, Context, Exposure, Kind, Lines, Presented, Tool, ToolError, advice_on_figures,
        calling::loose::Loose,
    },
};

/// The rows of a page, and the characters of printed text that they share.
const LARGE_PAGE: (usize, usize) = (40, 5500);
const SMALL_PAGE: (usize, usize) = (10, 3000);
/// A row of a long page gets this much all the same, which holds a receipt's shop, date and totals.
const SHORTEST_PRINTED: usize = 220;
const LONGEST_PRINTED: usize = 1500;
const MOST_ALBUMS_NAMED: usize = 30;
/// With more extra copies than this, only those of the page are named.
const MOST_COPIES_NAMED: usize = 200;

pub struct ListPictures;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct ListArguments {
    pub query: Option<String>,
    /// YYYY-MM-DD
    pub from: Option<String>,
    pub to: Option<String>,
    pub album: Option<String>,
    pub duplicates: Option<bool>,
    #[schemars(with = "Option<String>")]
    page: Option<Loose>,
}

pub struct ListedPage {
    pub listing: Listing,
    /// The first page is 1.
    pub number: usize,
    pub pages: usize,
    pub rows: Vec<Listed>,
    pub is_of_duplicates: bool,
    /// The asker's.
    pub zone: TimeZone,
}

impl ListArguments {
    pub fn new([query, from, to, album]: [Option<String>; 4]) -> Self {
        Self {
            query,
            from,
            to,
            album,
            duplicates: None,
            page: None,
        }
    }

    pub fn on_page(self, page: impl ToString) -> Self {
        Self {
            page: Some(Loose(page.to_string())),
            ..self
        }
    }

    fn words(&self) -> &str {
        self.query.as_deref().unwrap_or_default().trim()
    }

    async fn period(&self, context: &Context) -> Result<Option<Period>, ToolError> {
        let zone = context.zone().await?;
        Period::parse(&zone, self.from.as_deref(), self.to.as_deref()).map_err(ToolError::refused)
    }

    fn page_number(&self) -> Result<usize, ToolError> {
        match self.page.as_ref().map_or("", |page| &page.0) {
            // Models count from either.
            "" | "0" => Ok(1),
            typed => typed.parse().ok().filter(|&it| it > 0).ok_or_else(|| {
                ToolError::refused(format!(
                    "{} is not a page; give a number from 1",
                    quoted(typed)
                ))
            }),
        }
    }
}

impl ListedPage {
    /// In a list of duplicates, those that are not the first of their group.
    pub fn extra_copies(&self) -> Option<Numbers> {
        let groups = self.listing.groups.iter();
        let mut extras = Vec::from_iter(groups.flat_map(|group| &group[1..]).copied());
        if extras.len() > MOST_COPIES_NAMED {
            extras.retain(|&id| self.rows.iter().any(|row| row.keepsake.id == id));
        }
        (!extras.is_empty()).then(|| Numbers::of(extras))
    }

    /// Such as "Page 1 of 3 · 60 pictures".
    pub fn summary(&self) -> String {
        let count = counted(self.listing.ids.len(), "picture");
        match self.pages {
            0 | 1 => count,
            pages => format!("Page {} of {pages} · {count}", self.number),
        }
    }
}

impl ListPictures {
    pub const NO_COPIES: &str = "I found no copies among those pictures.";

    /// The list itself, which `/pictures` shows as a gallery.
    pub async fn list(
        context: &Context,
        arguments: &ListArguments,
        patience: Patience,
    ) -> Result<Listing, ToolError> {
        let (keepsakes, caller) = (&context.services.keepsakes, context.caller);
        let album = match arguments.album.as_deref().map(str::trim) {
            None | Some("") => None,
            Some(name) => Some((caller.owner_in_private()?, name.to_owned())),
        };
        let filter = Filter {
            words: arguments.words().to_owned(),
            period: arguments.period(context).await?,
            album,
            duplicates: match arguments.duplicates {
                Some(true) => Some(caller.owner_in_private()?),
                Some(false) | None => None,
            },
        };
        let listing = keepsakes
            .list(caller.only_here(), filter.clone(), patience)
            .await?;
        if !listing.ids.is_empty() {
            return Ok(listing);
        }
        if let Some((owner, name)) = &filter.album {
            let albums = keepsakes.albums(*owner).await?;
            if albums
                .iter()
                .all(|(album, _)| folded(album) != folded(name))
            {
                let (name, albums) = (quoted(name), in_words(&albums));
                return Err(ToolError::NotFound(format!(
                    "there is no album {name}. {albums}"
                )));
            }
        }
        if caller.may_move()
            && !keepsakes
                .list(caller, filter, patience)
                .await?
                .ids
                .is_empty()
        {
            caller.owner_in_private()?;
        }
        Ok(listing)
    }

    /// Rows as the model reads them. Their printed texts share `characters`.
    pub fn lines(rows: &[Listed], query: &str, characters: usize, zone: &TimeZone) -> String {
        let characters = (characters / rows.len().max(1)).min(LONGEST_PRINTED);
        Vec::from_iter(
            rows.iter()
                .map(|row| describe(row, rows, query, characters, zone)),
        )
        .join("\n")
    }

    pub async fn page(
        context: &Context,
        arguments: &ListArguments,
        rows_a_page: usize,
        patience: Patience,
    ) -> Result<ListedPage, ToolError> {
        let number = arguments.page_number()?;
        let listing = Self::list(context, arguments, patience).await?;
        let pages = listing.ids.len().div_ceil(rows_a_page);
        if number > pages.max(1) {
            let pages = counted(pages, "page");
            return Err(ToolError::NotFound(format!(
                "that list has {pages}, so no page {number}"
            )));
        }
        let ids = listing
            .ids
            .chunks(rows_a_page)
            .nth(number - 1)
            .unwrap_or_default();
        let mut rows = context
            .services
            .keepsakes
            .listed(context.caller, ids.to_vec())
            .await?;
        let period = arguments.period(context).await?;
        for row in &mut rows {
            if let Some(period) = &period {
                row.circumstances.found_in(period);
            }
            let mut groups = listing.groups.iter();
            let group = groups.find(|group| group[1..].contains(&row.keepsake.id));
            row.copy_of = group.map(|group| group[0]);
        }
        Ok(ListedPage {
            is_of_duplicates: arguments.duplicates == Some(true),
            zone: context.zone().await?,
            listing,
            number,
            pages,
            rows,
        })
    }
}

impl Tool for ListPictures {
    const NAME: &'static str = "list_pictures";
    const KIND: Kind = Kind::Read {
        status: "going through my pictures…",
    };
    const LINES: Lines = Lines {
        before: "Let me go through my pictures.",
        heartbeat: None,
        success: "I have the list.",
        failure: "I have none of those.",
        starting_face: Face::Thinking,
        failing_face: Face::Puzzled,
    };
    const IS_CORE: bool = false;
    /// Comparing a large library with itself takes seconds.
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

    type Arguments = ListArguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: ListArguments,
    ) -> Result<Presented, ToolError> {
        let (rows_a_page, characters) = if context.model_has_room() {
            LARGE_PAGE
        } else {
            SMALL_PAGE
        };
        let page = Self::page(context, &arguments, rows_a_page, Patience::Brief).await?;
        let caveat = page.listing.caveat.clone();
        if let Some(caveat) = &caveat {
            context.add_caveat(caveat.clone());
        }
        if page.is_of_duplicates {
            return present_duplicates(context, &page);
        }
        if page.rows.is_empty() {
            let has_dates = arguments.from.is_some() || arguments.to.is_some();
            let hint = has_dates.then(|| "Some may be from other dates.".to_owned());
            let none = ["No kept picture matches.".to_owned()].into_iter();
            let none = none.chain(when_and_where::place_hint(context, arguments.words()));
            return Err(ToolError::NotFound(paragraphs(
                none.chain(hint).chain(caveat),
            )));
        }
        let characters = characters.max(page.rows.len() * SHORTEST_PRINTED);
        let rows = Self::lines(&page.rows, arguments.words(), characters, &page.zone);
        let rows = fence::untrusted("keepsakes", &rows);
        let total = page.listing.ids.len();
        let heading = match (page.number, page.pages) {
            (_, 1) => format!("{} in all, newest first:", counted(total, "picture")),
            (number, pages) => format!(
                "{} of {total} pictures, newest first. This is page {number} of {pages}; a total needs every page.",
                page.rows.len()
            ),
        };
        let mut parts = vec![format!("{heading}\n{rows}")];
        context.note_listed_figures(&page.rows);
        context.note_labels_of_list(
            &(heading + &Self::lines(&page.rows, "", 0, &page.zone)),
            page.rows.len(),
        );
        parts.extend(advice_on_figures(&page.rows, context.model_sees()));
        parts.extend(context.caller.may_move().then(|| ONLY_HERE.to_owned()));
        if let (Ok(owner), "", 1) = (
            context.caller.owner_in_private(),
            arguments.words(),
            page.number,
        ) {
            let albums = context.services.keepsakes.albums(owner).await?;
            parts.extend(
                (!albums.is_empty()).then(|| fence::untrusted("albums", &in_words(&albums))),
            );
        }
        let text = paragraphs(parts.into_iter().chain(caveat));
        context.make_room_for(&text, &[])?;
        context.note_matches(
            &page.listing.ids,
            page.rows.iter().map(|row| row.keepsake.id),
        );
        Ok(Presented {
            for_model: text,
            listed: page.rows.iter().map(|row| row.keepsake.id).collect(),
            exposure: Exposure::of_kept_pictures(context.caller),
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

/// It leaves out the printed text, which tells nothing here.
fn present_duplicates(context: &Context, page: &ListedPage) -> Result<Presented, ToolError> {
    let (listing, caveat) = (&page.listing, page.listing.caveat.clone());
    if page.rows.is_empty() {
        let none = [ListPictures::NO_COPIES.to_owned()].into_iter();
        return Err(ToolError::NotFound(paragraphs(none.chain(caveat))));
    }
    let rows = page.rows.iter().map(
        |Listed {
             keepsake, copy_of, ..
         }| {
            let copy_of = copy_of.map(|first| format!("; a copy of #{first}"));
            let (line, width, height) = (
                details(keepsake, None, "", 0, &page.zone),
                keepsake.width,
                keepsake.height,
            );
            format!("{line}; {width}×{height}{}", copy_of.unwrap_or_default())
        },
    );
    let rows = fence::untrusted("keepsakes", &Vec::from_iter(rows).join("\n"));
    let heading = format!(
        "{} of copies or near copies, each with its largest first. {}:",
        counted(listing.groups.len(), "group"),
        page.summary()
    );
    let offer = page.extra_copies().map(|numbers| {
        format!("To keep only the first of each group, offer forget_pictures with {numbers}. Shots taken moments apart can be among them; show_picture lets them compare.")
    });
    let text = paragraphs(
        [format!("{heading}\n{rows}")]
            .into_iter()
            .chain(offer)
            .chain(caveat),
    );
    context.make_room_for(&text, &[])?;
    Ok(Presented {
        for_model: text,
        exposure: Exposure::of_kept_pictures(context.caller),
        ..Presented::default()
    })
}

fn describe(
    row: &Listed,
    page: &[Listed],
    query: &str,
    characters: usize,
    zone: &TimeZone,
) -> String {
    let mut line = details(
        &row.keepsake,
        row.printed.as_deref(),
        query,
        characters,
        zone,
    );
    line += &when_and_where::clauses(&row.keepsake, &row.circumstances, zone);
    if row.printed.is_none() {
        line += "; its text has not been read";
    }
    if !row.albums.is_empty() {
        line += &format!("; albums: {}", row.albums.join(", "));
    }
    // A total must not count one receipt twice.
    if let Some(twin) = page
        .iter()
        .find(|it| it.keepsake.shares_its_picture_with(&row.keepsake))
    {
        line += &format!("; the same picture as #{}", twin.keepsake.id);
    }
    line
}

fn in_words(albums: &[(String, u32)]) -> String {
    let named = albums.iter().take(MOST_ALBUMS_NAMED);
    let named =
        Vec::from_iter(named.map(|(name, size)| format!("{} ({size})", quoted(name)))).join(", ");
    match albums.len().saturating_sub(MOST_ALBUMS_NAMED) {
        _ if albums.is_empty() => {
            "There are no albums yet; ask me to put some pictures in one.".to_owned()
        }
        0 => format!("The albums are {named}."),
        more => format!("The albums are {named} and {more} more."),
    }
}
