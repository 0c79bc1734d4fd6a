//! The one search: by words, by a picture, or both, within what the asker may see.

use std::time::Instant;

use rusqlite::Connection;

use super::{
    codes,
    indexing::{Pass, embed},
    keywords, query_words,
    ranking::{self, Evidence, Ranking},
    scope::Scope,
    vectors::Cosines,
};
use crate::{
    base::{
        access::{Audience, Caller},
        store::Result,
    },
    engines::{
        inference::{Patience, calibrated},
        picture::Picture,
    },
    sight::keepsakes::{Keepsake, Keepsakes, Period, by_id},
};

#[derive(Clone)]
pub struct Query {
    pub words: String,
    /// Find what looks like this.
    pub like: Option<Picture>,
    pub period: Option<Period>,
    /// How many of the hits, or of the guesses, are loaded.
    pub limit: usize,
    /// Gives guesses beside the hits too, for when those may be wrong.
    pub wants_guesses: bool,
}

#[derive(Default)]
pub struct Found {
    /// The first of `ranked`, up to the query's limit.
    pub hits: Vec<Hit>,
    /// The id of every save that matches, best first. [`Keepsakes::get`] loads a page of them.
    pub ranked: Vec<i64>,
    /// When nothing matches, the nearest pictures that may be shown here. They must be shown as
    /// guesses.
    pub guesses: Vec<Hit>,
    /// A sentence on what this search could not use.
    pub caveat: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub keepsake: Keepsake,
    /// From 0 to 1; higher is better.
    pub score: f32,
}

#[derive(Default)]
pub(super) struct Embedded {
    words: Option<Vec<f32>>,
    picture: Option<Vec<f32>>,
}

impl Keepsakes {
    /// As [`Self::search`], among the pictures taken at `places`. With none, it is among all.
    pub(super) async fn search_within(
        &self,
        caller: Caller,
        query: Query,
        places: &[i64],
        patience: Patience,
    ) -> Result<Found> {
        let places = places.to_vec();
        let late = || {
            Ok(Err(
                "the local picture model is still loading; ask again shortly".to_owned(),
            ))
        };
        let embedded = self
            .inference
            .wait(patience, self.embed_query(&query))
            .await
            .unwrap_or_else(late)?;
        let started = Instant::now();
        let caveat = self.caveat(caller, embedded.as_ref().err()).await?;
        let (keepsakes, embedded) = (self.clone(), embedded.unwrap_or_default());
        let found = self
            .store
            .read(move |db| keepsakes.rank(db, caller, &query, &places, &embedded))
            .await?;
        tracing::debug!(
            "search took {} µs, less embedding the query",
            started.elapsed().as_micros()
        );
        Ok(Found { caveat, ..found })
    }

    /// A few of the pictures that look like one with this vector, of those that may be shown here.
    pub async fn similar(&self, caller: Caller, vector: Vec<f32>) -> Result<Vec<Keepsake>> {
        let query = Query {
            words: String::new(),
            like: None,
            period: None,
            limit: 20,
            wants_guesses: false,
        };
        let (keepsakes, embedded) = (
            self.clone(),
            Embedded {
                words: None,
                picture: Some(vector),
            },
        );
        let found = self.store.read(move |db| {
            keepsakes.matrix.catch_up(db)?;
            keepsakes.rank(db, caller, &query, &[], &embedded)
        });
        let ids = found
            .await?
            .hits
            .iter()
            .map(|hit| hit.keepsake.id)
            .collect();
        let mut alike = self.get(caller, ids).await?;
        alike.truncate(3);
        Ok(alike)
    }

    /// The query's vectors, or why there are none. The stored vectors load meanwhile.
    async fn embed_query(&self, query: &Query) -> Result<std::result::Result<Embedded, String>> {
        if self.inference.is_off() {
            return Ok(Err(
                crate::engines::inference::InferenceError::Off.to_string()
            ));
        }
        let has_pictures = "SELECT 1 FROM pictures";
        if !self
            .store
            .read(|db| Ok(db.prepare_cached(has_pictures)?.exists([])?))
            .await?
        {
            return Ok(Ok(Embedded::default()));
        }
        let embedded = async {
            let is_code = codes::is_only_code(&query_words::terms(&query.words));
            let words = match is_code || query_words::says_nothing(&query.words) {
                true => None,
                false => Some(calibrated(
                    self.inference
                        .embed_picture_query(&as_caption(&query.words))
                        .await?,
                )),
            };
            let picture = match &query.like {
                Some(picture) => embed(&self.inference, picture.original().to_vec()).await?,
                None => None,
            };
            anyhow::Ok(Embedded { words, picture })
        };
        let matrix = self.matrix.clone();
        let (embedded, loaded) =
            tokio::join!(embedded, self.store.read(move |db| matrix.catch_up(db)));
        loaded?;
        Ok(embedded.map_err(|error| error.to_string()))
    }

    /// Causes can name paths and counts tell of private saves, so others get neither.
    async fn caveat(&self, caller: Caller, no_vectors: Option<&String>) -> Result<Option<String>> {
        let is_private = caller.owner_in_private().is_ok();
        let caveat = match no_vectors {
            Some(cause) if is_private => format!("I searched by words alone, since {cause}."),
            Some(_) => {
                "I searched by words alone: search by content is off or still loading.".to_owned()
            }
            None if !is_private => return Ok(None),
            None => match (
                self.pending(Pass::Looks).await?,
                self.ocr.expected_reader().await,
            ) {
                (0, Ok(_)) => match self.count_unread().await? {
                    0 => match self.count_set_aside().await? {
                        0 => return Ok(None),
                        failed => format!(
                            "I could not index {failed} of the pictures; `magpie doctor` says why."
                        ),
                    },
                    unread => format!("I have yet to read the text in {unread} of the pictures."),
                },
                (0, Err(cause)) => format!("I did not search the text in pictures, since {cause}."),
                (unseen, _) => format!(
                    "I have yet to index {unseen} of the pictures, and know those by their description alone."
                ),
            },
        };
        Ok(Some(caveat))
    }

    pub(super) fn rank(
        &self,
        db: &Connection,
        caller: Caller,
        query: &Query,
        places: &[i64],
        embedded: &Embedded,
    ) -> Result<Found> {
        // One snapshot, so that another process's write cannot fall between these reads.
        let db = &db.unchecked_transaction()?;
        let mut scope = Scope::new(db, caller.reach(), query.period.as_ref())?;
        if !places.is_empty() {
            scope = scope.taken_at(db, places, caller.audience())?;
        }
        let is_narrowed = query.period.is_some() || !places.is_empty();
        let is_vague = query_words::says_nothing(&query.words);
        let mut nearest = Vec::new();
        let ranking = if is_vague && query.like.is_none() && is_narrowed {
            let newest = (0..scope.keepsakes.end())
                .rev()
                .filter(|&id| scope.keepsakes.holds(id));
            Ranking::Matches(newest.map(|id| (id as i64, 1.0)).collect())
        } else {
            let terms = if is_vague && query.like.is_some() {
                Vec::new()
            } else {
                query_words::terms(&query.words)
            };
            let cosines = |vector: &Option<Vec<f32>>| {
                vector.as_ref().map_or_else(Cosines::default, |vector| {
                    self.matrix.cosines(vector, &scope.pictures)
                })
            };
            // The vectors are scanned on other threads while this one reads the indexes.
            let (mut shown, mut alike) = Default::default();
            let [described, printed] = rayon::in_place_scope(|threads| {
                threads.spawn(|_| {
                    (shown, alike) = (cosines(&embedded.words), cosines(&embedded.picture))
                });
                keywords::find(db, &terms, &scope.keepsakes, &scope.pictures)
            })?;
            let here = match caller.audience() {
                Audience::Channel(channel) => Some(channel),
                Audience::OwnerAlone => None,
            };
            let evidence = Evidence {
                terms: terms.len(),
                is_code: codes::is_only_code(&terms),
                described,
                printed,
                shown,
                alike,
            };
            if query.wants_guesses {
                nearest = ranking::by_appearance(db, &evidence, &scope, here)?;
            }
            ranking::rank(db, &evidence, &scope, here)?
        };
        let load = |&(id, score): &(i64, f32)| {
            let keepsake = by_id(db, &self.originals, id).transpose()?;
            Some(keepsake.map(|keepsake| Hit { keepsake, score }))
        };
        let mut found = Found::default();
        match ranking {
            Ranking::Matches(matches) => {
                let hits = matches.iter().filter_map(load).take(query.limit);
                found.hits = hits.collect::<Result<_>>()?;
                found.ranked = matches.into_iter().map(|(id, _)| id).collect();
                nearest.retain(|(id, _)| found.hits.iter().all(|hit| hit.keepsake.id != *id));
            }
            Ranking::Guesses(guesses) => nearest = guesses,
        }
        found.guesses = nearest.iter().filter_map(load).collect::<Result<_>>()?;
        // A guess is no reason to move a turn to the DM.
        found
            .guesses
            .retain(|guess| caller.may_show(guess.keepsake.audience).is_ok());
        found.guesses.truncate(query.limit);
        Ok(found)
    }
}

/// The model learned from captions, and is surer of a bare English word or two when they read as
/// one.
fn as_caption(query: &str) -> String {
    let terms = query_words::terms(query);
    if query.is_ascii() && terms.len() <= 2 && query.split_whitespace().count() == terms.len() {
        return format!("a photo of a {query}");
    }
    query.to_owned()
}
