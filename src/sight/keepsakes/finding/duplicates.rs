//! Groups saves that hold the same picture, or a resized or recompressed copy of it.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet, hash_map::Entry},
    time::{Duration, Instant},
};

use super::circumstances::text_as_read;
use crate::{
    base::{access::OwnerInPrivate, blocking::blocking, store::Result, words},
    engines::{inference::Patience, picture},
    sight::keepsakes::Keepsakes,
};

/// The cosine from which two pictures of one size may be copies. One camera's photos share a size.
const RECOMPRESSED: f32 = 0.95;
/// Likewise for two sizes. Halving a small photo changes its vector more than recompressing it does.
const RESIZED: f32 = 0.9;
/// How far two copies' proportions may differ.
const SHAPE_SLACK: f64 = 0.02;
/// The share of their words that OCR reads alike in two sizes of one picture.
const SAME_WORDS: f64 = 0.9;
/// Fewer words than this may be noise that OCR read into a photo.
const FEWEST_WORDS: usize = 5;
/// The rows of one read, so that no turn waits for the database.
const ROWS_A_READ: usize = 2000;

/// The side of the squares in which two pictures' colours are compared.
const THUMBNAIL_SIDE: u32 = 32;
/// How far a colour may differ there. Shrinking stays below it, and a crop or a filter seldom does.
const COLOUR_SLACK: u8 = 24;
/// A turn's comparing ends after this long, which is within its tool's time.
const LONGEST_IN_A_TURN: Duration = Duration::from_secs(20);

pub struct Duplicates {
    /// In the saves' order. A group starts with the one to keep, and each of the others is a copy of it.
    pub groups: Vec<Vec<i64>>,
    /// Whether time ran out before the pictures that were kept first were compared.
    pub is_cut_short: bool,
}

struct Candidate {
    save: i64,
    picture: u32,
    file: String,
    size: (u32, u32),
    taken: Option<i64>,
    has_place: bool,
    /// Whether it has a note or is in an album.
    is_sorted: bool,
}

struct Text {
    words: Vec<String>,
    digits: String,
}

struct Thumbnail {
    colours: Vec<u8>,
    file_bytes: usize,
}

/// `None` for a picture whose file cannot be read, which is then no copy and has none.
type Thumbnails = HashMap<u32, Option<Thumbnail>>;

impl Keepsakes {
    /// The vectors only say which pictures to compare. Their text and their pixels decide, since
    /// the owner is offered to forget the copies.
    pub(super) async fn duplicates(
        &self,
        _: OwnerInPrivate,
        saves: Vec<i64>,
        patience: Patience,
    ) -> Result<Duplicates> {
        let started = Instant::now();
        let mut candidates = Vec::new();
        for saves in saves.chunks(ROWS_A_READ) {
            candidates.extend(self.candidates(saves).await?);
        }
        let mut pairs = self.look_alikes(&candidates).await?;
        let by_picture = HashMap::<_, _>::from_iter(candidates.iter().map(|it| (it.picture, it)));
        let (mut copies, mut thumbnails) = (Vec::new(), Thumbnails::new());
        while (matches!(patience, Patience::Endless) || started.elapsed() < LONGEST_IN_A_TURN)
            && let Some((a, b)) = pairs.pop()
        {
            for picture in [a, b] {
                if let Entry::Vacant(entry) = thumbnails.entry(picture) {
                    entry.insert(self.thumbnail(&by_picture[&picture].file).await);
                }
            }
            if let (Some(one), Some(other)) = (&thumbnails[&a], &thumbnails[&b]) {
                let mut colours = one.colours.iter().zip(&other.colours);
                let are_alike = colours.all(|(a, b)| a.abs_diff(*b) <= COLOUR_SLACK);
                copies.extend(are_alike.then_some((a, b)));
            }
        }
        Ok(Duplicates {
            groups: blocking(move || groups(&candidates, &copies, &thumbnails)).await,
            is_cut_short: !pairs.is_empty(),
        })
    }

    /// The pairs of pictures that agree in all that is stored of them, oldest first.
    async fn look_alikes(&self, candidates: &[Candidate]) -> Result<Vec<(u32, u32)>> {
        let facts = candidates
            .iter()
            .map(|it| (it.picture, (it.size, it.taken)));
        let (facts, matrix) = (HashMap::<_, _>::from_iter(facts), self.matrix.clone());
        self.store.read(move |db| matrix.catch_up(db)).await?;
        let matrix = self.matrix.clone();
        let (mut pairs, facts) = blocking(move || {
            let shape = |(width, height): (u32, u32)| f64::from(width) / f64::from(height);
            let may_be_copies = |a: u32, b: u32, cosine: f32| {
                let ((a, a_taken), (b, b_taken)) = (facts[&a], facts[&b]);
                // A messenger's smaller copy is named after the day on which it was sent.
                let are_two_shots = a == b && a_taken.zip(b_taken).is_some_and(|(a, b)| a != b);
                let least = if a == b { RECOMPRESSED } else { RESIZED };
                cosine >= least
                    && !are_two_shots
                    && (shape(a) / shape(b) - 1.0).abs() <= SHAPE_SLACK
            };
            let pairs = matrix.near_pairs(|picture| facts.contains_key(&picture), may_be_copies);
            (pairs, facts)
        })
        .await;
        let paired = BTreeSet::from_iter(pairs.iter().flat_map(|&(a, b)| [a, b]));
        let mut texts = HashMap::new();
        for pictures in Vec::from_iter(paired).chunks(ROWS_A_READ) {
            let pictures = pictures.to_vec();
            let read = self.store.read(move |db| {
                let text_of = |id: u32| Ok((id, text_as_read(db, id.into())?));
                pictures
                    .into_iter()
                    .map(text_of)
                    .collect::<Result<Vec<_>>>()
            });
            texts.extend(read.await?);
        }
        Ok(blocking(move || {
            let read = texts
                .into_iter()
                .filter_map(|(id, text)| Some((id, Text::of(&text?))));
            let texts = HashMap::<_, _>::from_iter(read);
            pairs.retain(|(a, b)| {
                let both = texts.get(a).zip(texts.get(b));
                both.is_some_and(|(one, other)| one.agrees_with(other, facts[a].0 != facts[b].0))
            });
            pairs
        })
        .await)
    }

    async fn thumbnail(&self, file: &str) -> Option<Thumbnail> {
        let original = tokio::fs::read(self.originals.path(file)).await.ok()?;
        let colours = picture::square(&original, THUMBNAIL_SIDE).await;
        let colours = colours.inspect_err(|error| tracing::warn!("keepsakes/{file} {error}"));
        Some(Thumbnail {
            colours: colours.ok()?,
            file_bytes: original.len(),
        })
    }

    async fn candidates(&self, saves: &[i64]) -> Result<Vec<Candidate>> {
        let saves = serde_json::json!(saves).to_string();
        let read = self.store.read(move |db| {
            let mut query = db.prepare_cached(
                "SELECT keepsakes.id, picture, file, width, height, taken, place NOT NULL,
                 note NOT NULL OR EXISTS (SELECT 1 FROM albums WHERE keepsake = keepsakes.id) FROM json_each(?)
                 CROSS JOIN keepsakes ON keepsakes.id = value CROSS JOIN pictures ON pictures.id = picture",
            )?;
            let rows = query.query_map([saves], |row| {
                let (save, picture, file, width, height, taken, has_place, is_sorted) = row.try_into()?;
                Ok(Candidate { save, picture, file, size: (width, height), taken, has_place, is_sorted })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        });
        read.await
    }
}

impl Text {
    fn of(text: &str) -> Self {
        Self {
            words: words::split(text).collect(),
            digits: text.matches(char::is_numeric).collect(),
        }
    }

    /// Two receipts from one shop, or two screenshots of one app, may differ in one figure or word.
    fn agrees_with(&self, other: &Self, is_resized: bool) -> bool {
        let (ours, theirs) = (&self.words, &other.words);
        if ours.is_empty() || theirs.is_empty() {
            return ours.len() + theirs.len() < FEWEST_WORDS;
        }
        let are_nearly_alike = || {
            let [ours, theirs] = [ours, theirs].map(HashSet::<&String>::from_iter);
            let shared = ours.intersection(&theirs).count();
            shared as f64 >= SAME_WORDS * ours.len().max(theirs.len()) as f64
        };
        ours.concat() == theirs.concat()
            || (is_resized && self.digits == other.digits && are_nearly_alike())
    }
}

/// The one to keep is the largest. Among equals it is the one that has lost the least.
fn groups(
    candidates: &[Candidate],
    pairs: &[(u32, u32)],
    thumbnails: &Thumbnails,
) -> Vec<Vec<i64>> {
    let mut near = HashMap::<u32, Vec<u32>>::new();
    for &(a, b) in pairs {
        near.entry(a).or_default().push(b);
        near.entry(b).or_default().push(a);
    }
    let mut best_first = Vec::from_iter(candidates);
    best_first.sort_by_cached_key(|it| {
        let pixels = u64::from(it.size.0) * u64::from(it.size.1);
        let thumbnail = thumbnails.get(&it.picture).and_then(Option::as_ref);
        let file_bytes = thumbnail.map(|it| it.file_bytes);
        (
            Reverse((pixels, it.has_place, file_bytes, it.is_sorted)),
            it.save,
        )
    });
    let mut ungrouped = HashMap::<u32, Vec<i64>>::new();
    for it in &best_first {
        ungrouped.entry(it.picture).or_default().push(it.save);
    }
    let mut by_keeper = HashMap::new();
    for keeper in best_first {
        if let Some(mut group) = ungrouped.remove(&keeper.picture) {
            let copies = near.get(&keeper.picture).into_iter().flatten();
            group.extend(copies.filter_map(|copy| ungrouped.remove(copy)).flatten());
            by_keeper.extend((group.len() > 1).then_some((keeper.save, group)));
        }
    }
    candidates
        .iter()
        .filter_map(|it| by_keeper.remove(&it.save))
        .collect()
}
