//! A search whose words may name a place where the owner's pictures were taken.

use std::{collections::HashSet, time::Instant};

use rusqlite::Connection;

use super::{
    places::{self, Named},
    query_words,
    search::{Embedded, Found, Query},
};
use crate::{
    base::{
        access::{Caller, Owner, Reach},
        store::Result,
        text::paragraphs,
    },
    engines::inference::Patience,
    sight::keepsakes::Keepsakes,
};

/// The score of a picture that was only taken there. A description that holds the query is better.
const TAKEN_THERE: f32 = 0.8;

impl Keepsakes {
    /// Every match, best first and each picture once. A guess is never among them.
    pub async fn search(&self, caller: Caller, query: Query, patience: Patience) -> Result<Found> {
        let Reach::Everything(owner) = caller.reach() else {
            return self.search_within(caller, query, &[], patience).await;
        };
        let named = self.places_in(owner, &query, places::named).await?;
        let is_certain = named.is_certain;
        let there = self.search_there(caller, named, &query, patience).await?;
        let whole = self.search_within(caller, query.clone(), &[], patience);
        let mut found = if there.ranked.is_empty() {
            let mut found = whole.await?;
            if found.ranked.is_empty() && !there.guesses.is_empty() {
                found.guesses = there.guesses;
            }
            found
        } else if is_certain && !query.wants_guesses {
            // Appearance is left out, since every beach looks like "beach in Lisbon".
            let worded = self.search_by_words(caller, query.clone(), Vec::new());
            merged(there, worded.await?, &query)
        } else {
            // "Roast turkey" may mean no place.
            let taken_there = there.ranked.len();
            let mut found = merged(there, whole.await?, &query);
            if found.ranked.len() > taken_there && caller.owner_in_private().is_ok() {
                let remark = format!(
                    "Those words also name a place. I found {taken_there} by that place, and the others by their words or looks."
                );
                found.caveat = Some(paragraphs(found.caveat.into_iter().chain([remark])));
            }
            found
        };
        if found.ranked.is_empty() {
            let named = self.places_in(owner, &query, places::named_in_part).await?;
            found = Some(self.search_there(caller, named, &query, patience).await?)
                .filter(|it| !it.ranked.is_empty())
                .unwrap_or(found);
        }
        if let Some(unsurveyed) = self.survey_caveat(caller).await? {
            found.caveat = Some(paragraphs(found.caveat.into_iter().chain([unsurveyed])));
        }
        Ok(found)
    }

    async fn places_in(
        &self,
        owner: Owner,
        query: &Query,
        find: fn(&Connection, Owner, &str) -> Result<Named>,
    ) -> Result<Named> {
        let (words, started) = (query.words.clone(), Instant::now());
        let named = self.store.read(move |db| find(db, owner, &words)).await;
        tracing::debug!("places took {} µs", started.elapsed().as_micros());
        named
    }

    /// Searches the places that the query names, for the rest of its words.
    async fn search_there(
        &self,
        caller: Caller,
        Named { places, rest, .. }: Named,
        query: &Query,
        patience: Patience,
    ) -> Result<Found> {
        let query = Query {
            words: rest,
            ..query.clone()
        };
        if places.is_empty() {
            return Ok(Found::default());
        }
        if query.like.is_some() || !query_words::says_nothing(&query.words) {
            return self.search_within(caller, query, &places, patience).await;
        }
        let mut found = self.search_by_words(caller, query, places).await?;
        found
            .hits
            .iter_mut()
            .for_each(|hit| hit.score = TAKEN_THERE);
        Ok(found)
    }

    async fn search_by_words(
        &self,
        caller: Caller,
        query: Query,
        places: Vec<i64>,
    ) -> Result<Found> {
        let (keepsakes, started) = (self.clone(), Instant::now());
        let rank = move |db: &Connection| {
            keepsakes.rank(db, caller, &query, &places, &Embedded::default())
        };
        let found = self.store.read(rank).await;
        tracing::debug!("places took {} µs", started.elapsed().as_micros());
        found
    }
}

fn merged(there: Found, anywhere: Found, query: &Query) -> Found {
    let (mut hits, mut pictures) = ([there.hits, anywhere.hits].concat(), HashSet::new());
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.retain(|hit| pictures.insert(hit.keepsake.picture));
    let mut ranked = Vec::from_iter(hits.iter().map(|hit| hit.keepsake.id));
    ranked.extend(there.ranked.into_iter().chain(anywhere.ranked));
    // These are row ids, so a table as long as the largest is quicker than hashing them.
    let mut is_taken = vec![false; ranked.iter().max().map_or(0, |&last| last as usize + 1)];
    ranked.retain(|&id| !std::mem::replace(&mut is_taken[id as usize], true));
    hits.truncate(query.limit);
    let mut guesses = anywhere.guesses;
    guesses.retain(|guess| {
        query.wants_guesses && hits.iter().all(|hit| hit.keepsake.id != guess.keepsake.id)
    });
    Found {
        hits,
        ranked,
        guesses,
        caveat: there.caveat.or(anywhere.caveat),
    }
}
