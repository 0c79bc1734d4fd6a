//! Lists and counts saves, within what the asker may see.

use std::time::Instant;

use rusqlite::{Connection, params};

use super::{
    circumstances::{Circumstances, text_as_read},
    indexing::Pass,
    query_words,
    scope::Scope,
};
use crate::{
    base::{
        access::{Caller, OwnerInPrivate, Reach},
        store::{Result, column},
        text::{folded, paragraphs},
    },
    engines::inference::Patience,
    sight::keepsakes::{Found, Keepsake, Keepsakes, Numbers, Period, Query, by_id},
};

/// The gallery shows this many on a page.
const MOST_GUESSES: usize = 3;
const CUT_SHORT: &str = "I had time to compare only some of the pictures. Ask for one year at a time, or run `magpie list --duplicates`.";

#[derive(Clone, Default)]
pub struct Filter {
    pub words: String,
    pub period: Option<Period>,
    /// Albums are the owner's private order, even for pictures that a channel may see.
    pub album: Option<(OwnerInPrivate, String)>,
    /// Only those that are copies of one another.
    pub duplicates: Option<OwnerInPrivate>,
}

#[derive(Default)]
pub struct Listing {
    /// Every save that passes the filter.
    pub ids: Vec<i64>,
    /// If the words match nothing, the nearest pictures. They must be shown as guesses.
    pub guesses: Vec<i64>,
    pub caveat: Option<String>,
    /// In a list of duplicates, `ids` in their groups. A group starts with the one to keep.
    pub groups: Vec<Vec<i64>>,
}

/// In the order of the search, best first.
impl From<Found> for Listing {
    fn from(found: Found) -> Self {
        Self {
            ids: found.ranked,
            guesses: found
                .guesses
                .iter()
                .map(|guess| guess.keepsake.id)
                .collect(),
            caveat: found.caveat,
            groups: Vec::new(),
        }
    }
}

/// A save with what a list says of it.
pub struct Listed {
    pub keepsake: Keepsake,
    /// `None` until its picture has been read. It is empty if that holds no text.
    pub printed: Option<String>,
    /// Empty unless the owner asks in private.
    pub albums: Vec<String>,
    pub circumstances: Circumstances,
    /// In a list of duplicates, the first of its group, unless it is that one.
    pub copy_of: Option<i64>,
}

impl Keepsake {
    pub fn shares_its_picture_with(&self, other: &Self) -> bool {
        self.id != other.id && self.picture == other.picture
    }
}

impl Keepsakes {
    /// Newest first.
    pub async fn list(
        &self,
        caller: Caller,
        filter: Filter,
        patience: Patience,
    ) -> Result<Listing> {
        let Filter {
            words,
            period,
            album,
            duplicates,
        } = filter;
        let (mut listing, mut matches) = (Listing::default(), None);
        if !query_words::says_nothing(&words) {
            let query = Query {
                words,
                like: None,
                period: period.clone(),
                limit: MOST_GUESSES,
                wants_guesses: false,
            };
            listing = self.search(caller, query, patience).await?.into();
            listing
                .guesses
                .retain(|_| album.is_none() && duplicates.is_none());
            matches = Some(std::mem::take(&mut listing.ids));
        } else if period.is_some() || duplicates.is_some() {
            listing.caveat = self.unindexed(caller, duplicates.is_some()).await?;
        }
        let started = Instant::now();
        let ids = self.store.read(move |db| {
            let mut ids = newest_first(db, caller.reach(), period.as_ref())?;
            if let Some(matches) = matches {
                keep_only(&mut ids, &matches);
            }
            if let Some((_, name)) = album {
                let members = "SELECT keepsake FROM albums WHERE folded = ?";
                keep_only(&mut ids, &column(db, members, [folded(&name)])?);
            }
            Ok(ids)
        });
        listing.ids = ids.await?;
        tracing::debug!("listing took {} µs", started.elapsed().as_micros());
        if let Some(owner) = duplicates {
            let found = self.duplicates(owner, listing.ids, patience).await?;
            if found.is_cut_short {
                let caveats = listing.caveat.into_iter().chain([CUT_SHORT.to_owned()]);
                listing.caveat = Some(paragraphs(caveats));
            }
            listing.groups = found.groups;
            listing.ids = listing.groups.concat();
            tracing::debug!("duplicates took {} µs", started.elapsed().as_micros());
        }
        Ok(listing)
    }

    /// What a list by date or of duplicates may miss. The counts tell of private saves, so only the
    /// owner gets them.
    async fn unindexed(&self, caller: Caller, needs_looks: bool) -> Result<Option<String>> {
        if caller.owner_in_private().is_err() {
            return Ok(None);
        }
        let mut gaps = Vec::new();
        if needs_looks {
            let unseen = "SELECT (SELECT count(*) FROM pictures) - (SELECT count(*) FROM vectors)";
            let unseen = self.store.read(|db| column::<u32>(db, unseen, [])).await?;
            gaps.extend(unseen.into_iter().filter(|&it| it > 0).map(|unseen| {
                format!("I have not indexed {unseen} of the pictures, and find only exact copies of those.")
            }));
        } else {
            gaps.extend(self.survey_caveat(caller).await?);
        }
        let waiting = self.pending(Pass::Text).await?;
        if let unread @ 1.. = waiting.min(self.count_unread().await?) {
            gaps.push(format!(
                "I have yet to read the text in {unread} of the pictures."
            ));
        }
        Ok((!gaps.is_empty()).then(|| paragraphs(gaps)))
    }

    /// Those of `ids` that still exist and that `caller` may be shown, in the same order.
    pub async fn still_kept(&self, caller: Caller, mut ids: Vec<i64>) -> Result<Vec<i64>> {
        let reach = caller.only_here().reach();
        let kept = self.store.read(move |db| newest_first(db, reach, None));
        keep_only(&mut ids, &kept.await?);
        Ok(ids)
    }

    /// The saves with these numbers that `caller` may be shown, in the order given, and the numbers
    /// and ranges that name none.
    pub async fn numbered(&self, caller: Caller, numbers: Numbers) -> Result<(Vec<i64>, Numbers)> {
        let channel = match caller.only_here().reach() {
            Reach::Everything(_) => None,
            Reach::Channel(channel) => Some(channel.to_string()),
            Reach::Nothing => return Ok((Vec::new(), numbers)),
        };
        let between = "SELECT id FROM keepsakes WHERE id BETWEEN ?1 AND ?2
                       AND (?3 IS NULL OR channel = ?3) ORDER BY id";
        let found = self.store.read(move |db| {
            let (mut ids, mut missing) = (Vec::new(), Numbers::default());
            let mut seen = std::collections::HashSet::new();
            for range in numbers.0 {
                let found: Vec<i64> =
                    column(db, between, params![range.start(), range.end(), channel])?;
                missing.0.extend(found.is_empty().then_some(range));
                ids.extend(found.into_iter().filter(|&id| seen.insert(id)));
            }
            Ok((ids, missing))
        });
        found.await
    }

    /// As [`Keepsakes::get`], with each save's text and albums.
    pub async fn listed(&self, caller: Caller, ids: Vec<i64>) -> Result<Vec<Listed>> {
        let (originals, started) = (self.originals.clone(), Instant::now());
        let rows = self.store.read(move |db| {
            let mut rows = Vec::new();
            for id in ids {
                let save = by_id(db, &originals, id)?;
                if let Some(save) = save.filter(|save| caller.may_show(save.audience).is_ok()) {
                    rows.push(listed(db, caller, save)?);
                }
            }
            Ok(rows)
        });
        let rows = rows.await?;
        tracing::debug!("its rows took {} µs", started.elapsed().as_micros());
        Ok(rows)
    }

    /// Each album's name and size, in the order of their names.
    pub async fn albums(&self, _: OwnerInPrivate) -> Result<Vec<(String, u32)>> {
        let albums = self.store.read(|db| {
            let mut query =
                db.prepare_cached("SELECT min(name), count(*) FROM albums GROUP BY folded")?;
            let rows = query.query_map([], |row| row.try_into())?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        });
        albums.await
    }
}

fn listed(db: &Connection, caller: Caller, keepsake: Keepsake) -> Result<Listed> {
    let printed = text_as_read(db, keepsake.picture)?;
    let albums = match caller.owner_in_private() {
        Ok(_) => column(
            db,
            "SELECT name FROM albums WHERE keepsake = ?",
            [keepsake.id],
        )?,
        Err(_) => Vec::new(),
    };
    Ok(Listed {
        circumstances: Circumstances::read(db, caller, &keepsake, printed.as_deref())?,
        copy_of: None,
        keepsake,
        printed,
        albums,
    })
}

fn newest_first(db: &Connection, reach: Reach, period: Option<&Period>) -> Result<Vec<i64>> {
    let db = &db.unchecked_transaction()?;
    let scope = Scope::new(db, reach, period)?;
    // This is the order of an index, so no row is read and nothing is sorted.
    let all = "SELECT id FROM keepsakes ORDER BY at DESC, picture DESC, id DESC";
    let mut ids: Vec<i64> = column(db, all, [])?;
    ids.retain(|&id| scope.keepsakes.holds(id as usize));
    Ok(ids)
}

/// `others` are row ids, so a table as long as the largest is quicker than hashing them.
fn keep_only(ids: &mut Vec<i64>, others: &[i64]) {
    let end = others.iter().max().map_or(0, |&last| last as usize + 1);
    let mut is_among = vec![false; end];
    others.iter().for_each(|&id| is_among[id as usize] = true);
    ids.retain(|&id| is_among.get(id as usize) == Some(&true));
}
