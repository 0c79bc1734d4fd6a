//! Where pictures were taken, and which of those places a query names.

use rusqlite::{Connection, OptionalExtension, Transaction, params};

use super::query_words;
use crate::{
    base::{
        access::{Owner, OwnerInPrivate},
        store::Result,
        words::{self, folding::spellings},
    },
    engines::places::Place,
};

/// The places that a query names, and its other words.
#[derive(Default)]
pub struct Named {
    pub places: Vec<i64>,
    pub rest: String,
    /// Whether a capital marks them as names, as in "sunset in Nice" and not in "Nice sunset".
    pub is_certain: bool,
}

/// Does nothing if the picture has been forgotten.
pub fn store(tx: &Transaction, picture: i64, place: &Place) -> Result<()> {
    let Place {
        town,
        district,
        region,
        country,
    } = place;
    tx.prepare_cached(
        "INSERT OR IGNORE INTO places (town, district, region, country, names)
         SELECT ?, ?, ?, ?, ? FROM keepsakes WHERE picture = ? AND place IS NULL",
    )?
    .execute(params![
        town,
        district,
        region,
        country,
        names(place),
        picture
    ])?;
    tx.prepare_cached(
        "UPDATE keepsakes SET place = (SELECT id FROM places WHERE (town, district, region, country) = (?, ?, ?, ?))
         WHERE picture = ? AND place IS NULL",
    )?
    .execute(params![town, district, region, country, picture])?;
    Ok(())
}

pub fn of_picture(db: &Connection, _: OwnerInPrivate, picture: i64) -> Result<Option<Place>> {
    let mut query = db.prepare_cached(
        "SELECT town, district, region, country FROM keepsakes JOIN places ON places.id = place WHERE picture = ?",
    )?;
    let place = query.query_row([picture], |row| {
        let (town, district, region, country) = row.try_into()?;
        Ok(Place {
            town,
            district,
            region,
            country,
        })
    });
    Ok(place.optional()?)
}

/// The places that have a whole name in the query. "Paris, Texas" leaves out the other Paris, and
/// the rest of Texas.
pub fn named(db: &Connection, _: Owner, query: &str) -> Result<Named> {
    let typed = Vec::from_iter(words::split(query).take(u64::BITS as usize));
    let keys = Vec::from_iter(typed.iter().map(|word| key(word)));
    // One bit for each of the query's words that the name takes up.
    let words_of = |name: &str| {
        let is_at = |&start: &usize| {
            let mut rest = keys[start..].iter();
            name.split(' ')
                .all(|word| rest.next().is_some_and(|key| key == word))
        };
        let start = (0..keys.len()).find(is_at)?;
        let span = start..start + name.split(' ').count();
        let says_something = !query_words::says_nothing(&typed[span.clone()].join(" "));
        says_something.then(|| span.fold(0, |bits, at| bits | 1_u64 << at))
    };
    let mut found = Vec::new();
    each_place(db, |id, names| {
        if keys.iter().any(|key| names.contains(key.as_str())) {
            let bits = names
                .lines()
                .filter_map(words_of)
                .fold(0, |all, bits| all | bits);
            found.extend((bits != 0).then_some((id, bits)));
        }
    })?;
    let kinds = std::collections::BTreeSet::from_iter(found.iter().map(|&(_, bits)| bits));
    found.retain(|&(_, bits)| {
        !kinds
            .iter()
            .any(|&more| more != bits && more & bits == bits)
    });
    let used = kinds.iter().fold(0, |all, bits| all | bits);
    let rest = typed
        .iter()
        .enumerate()
        .filter(|(at, _)| used >> at & 1 == 0);
    let rest = Vec::from_iter(rest.map(|(_, word)| word.as_str())).join(" ");
    // Any first word may have a capital.
    let first_telling = usize::from(!query_words::says_nothing(&rest));
    let mut telling = words::written(query)
        .take(typed.len())
        .enumerate()
        .skip(first_telling);
    Ok(Named {
        is_certain: telling
            .any(|(at, word)| used >> at & 1 == 1 && word.starts_with(char::is_uppercase)),
        places: found.into_iter().map(|(id, _)| id).collect(),
        rest,
    })
}

/// The places with a name that holds the whole query, as "Frankfurt am Main" holds "Frankfurt".
pub fn named_in_part(db: &Connection, _: Owner, query: &str) -> Result<Named> {
    let mut named = Named::default();
    if !query_words::says_nothing(query) {
        let part = format!(" {} ", key(&query_words::terms(query).join(" ")));
        each_place(db, |id, names| {
            let holds_it = |name| format!(" {name} ").contains(&part);
            if names.contains(part.trim()) && names.lines().any(holds_it) {
                named.places.push(id);
            }
        })?;
    }
    Ok(named)
}

fn each_place(db: &Connection, mut visit: impl FnMut(i64, &str)) -> Result<()> {
    let mut query = db.prepare_cached("SELECT id, names FROM places")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, row.get_ref(1)?.as_str().unwrap_or_default());
    }
    Ok(())
}

/// The keys of all that a place may be called, one to a line.
fn names(place: &Place) -> String {
    // GeoNames writes a quarter as "Zuerich (Kreis 7) / Witikon".
    let whole = place
        .town
        .split(['/', '(', ')'])
        .chain([&*place.district, &*place.region]);
    let mut names = Vec::from_iter(whole.chain(place.country_names()).map(key));
    // A large city's quarters are towns, and only their district names it, as "Greater London" and
    // "Los Angeles County" do.
    if let Some((start, last)) = key(&place.district).rsplit_once(' ') {
        names.push(last.to_owned());
        names.extend(start.contains(' ').then(|| start.to_owned()));
    }
    names.retain(|name| !name.is_empty());
    names.sort();
    names.dedup();
    names.join("\n")
}

/// GeoNames writes "ü" as "u" in one name and as "ue" in the next.
fn key(name: &str) -> String {
    let plain = words::written(name).filter_map(|word| spellings(word).into_iter().next());
    let plain = Vec::from_iter(plain).join(" ");
    plain
        .replace("ae", "a")
        .replace("oe", "o")
        .replace("ue", "u")
}
