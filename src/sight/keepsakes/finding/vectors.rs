//! The pictures' embeddings: a byte a dimension on disk, and in memory while searches are coming.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rusqlite::{Connection, Transaction, params};

use super::scope::Ids;
use crate::{
    base::store::Result,
    engines::inference::{PICTURE_DIMENSIONS, PICTURE_MODEL},
};

const IDLE_LIMIT: Duration = Duration::from_secs(60);
/// A share of the scan that is worth another thread.
const ROWS_A_TASK: usize = 4096;
/// Near vectors have few signs that differ: about a seventh, and hardly ever a quarter.
const MOST_OTHER_SIGNS: u32 = PICTURE_DIMENSIONS as u32 / 4;
/// How many of the following rows each row is compared with, in each order.
const NEIGHBOURS: usize = 8;

#[derive(Clone, Default)]
pub struct Matrix(Arc<Mutex<Option<Loaded>>>);

struct Loaded {
    rows: Vec<Vector>,
    last_id: i64,
    used: Instant,
}

#[derive(Clone)]
struct Vector {
    picture: u32,
    scale: f32,
    values: [i8; PICTURE_DIMENSIONS],
}

/// Each picture's cosine to a query, by the picture's id.
#[derive(Default)]
pub struct Cosines(Vec<f32>);

/// Replaces a picture's vector.
pub fn store(tx: &Transaction, picture: i64, vector: &[f32]) -> Result<()> {
    let scale = step(vector, i8::MAX.into());
    let bytes: Vec<u8> = vector
        .iter()
        .map(|value| ((value / scale).round() as i8).cast_unsigned())
        .collect();
    tx.execute(
        "INSERT OR REPLACE INTO vectors (picture, model, scale, vector) VALUES (?, ?, ?, ?)",
        params![picture, PICTURE_MODEL, scale, bytes],
    )?;
    Ok(())
}

impl Matrix {
    /// Reads the vectors that were stored since the last call, and returns whether there are any.
    /// A forgotten picture's may linger here, but it has no save to be found by.
    pub fn catch_up(&self, db: &Connection) -> Result<bool> {
        let mut matrix = self.0.lock();
        let loaded = matrix.get_or_insert_with(|| {
            tokio::spawn(self.clone().release_when_idle());
            Loaded {
                rows: Vec::new(),
                last_id: 0,
                used: Instant::now(),
            }
        });
        loaded.used = Instant::now();
        let mut newer = db.prepare_cached(
            "SELECT id, model = ?, picture, scale, vector FROM vectors WHERE id > ?",
        )?;
        let mut rows = newer.query(params![PICTURE_MODEL, loaded.last_id])?;
        while let Some(row) = rows.next()? {
            loaded.last_id = row.get(0)?;
            if row.get(1)? {
                let values = row
                    .get::<_, [u8; PICTURE_DIMENSIONS]>(4)?
                    .map(u8::cast_signed);
                loaded.rows.push(Vector {
                    picture: row.get(2)?,
                    scale: row.get(3)?,
                    values,
                });
            }
        }
        Ok(!loaded.rows.is_empty())
    }

    pub fn cosines(&self, query: &[f32], scope: &Ids) -> Cosines {
        // Thirteen bits, times a byte, summed over the dimensions, still fit an i32.
        let scale = step(query, 8191.0);
        let query: [i16; PICTURE_DIMENSIONS] =
            std::array::from_fn(|at| (query[at] / scale).round() as i16);
        let matrix = self.0.lock();
        let rows = matrix.as_ref().map_or(&[][..], |loaded| &loaded.rows);
        let scan = |rows| {
            Scan {
                rows,
                query: &query,
                scope,
            }
            .dispatch()
        };
        let scanned: Vec<_> = rows.par_chunks(ROWS_A_TASK).map(scan).collect();
        let mut cosines = vec![f32::NAN; scope.end()];
        scanned
            .into_iter()
            .flatten()
            .for_each(|(picture, product)| cosines[picture] = product * scale);
        Cosines(cosines)
    }

    /// The pairs of wanted pictures that pass `fits` with their cosine. Comparing all pairs would take
    /// minutes in a large library, so the rows are sorted by one stretch of their signs after another,
    /// and each is compared with its neighbours.
    pub fn near_pairs(
        &self,
        is_wanted: impl Fn(u32) -> bool,
        fits: impl Fn(u32, u32, f32) -> bool + Sync,
    ) -> Vec<(u32, u32)> {
        // A copy, so that searches go on meanwhile.
        let rows = self.0.lock().as_ref().map_or_else(Vec::new, |loaded| {
            Vec::from_iter(
                loaded
                    .rows
                    .iter()
                    .filter(|row| is_wanted(row.picture))
                    .cloned(),
            )
        });
        let signs: Vec<_> = rows.par_iter().map(Vector::signs).collect();
        let is_near = |a: usize, b: usize| {
            let differing = signs[a]
                .iter()
                .zip(&signs[b])
                .map(|(a, b)| (a ^ b).count_ones());
            differing.sum::<u32>() <= MOST_OTHER_SIGNS
                && rows[a].picture != rows[b].picture
                && fits(rows[a].picture, rows[b].picture, rows[a].cosine(&rows[b]))
        };
        let in_order = |(word, turn): (usize, u32)| {
            let keys = signs.iter().map(|signs| signs[word].rotate_left(turn));
            let (mut order, mut pairs) = (Vec::from_iter(keys.zip(0..)), Vec::new());
            order.sort_unstable();
            for (at, &(_, a)) in order.iter().enumerate() {
                let following = order[at + 1..].iter().take(NEIGHBOURS);
                pairs.extend(following.filter(|&&(_, b)| is_near(a, b)).map(|&(_, b)| {
                    let (a, b) = (rows[a].picture, rows[b].picture);
                    (a.min(b), a.max(b))
                }));
            }
            pairs
        };
        let orders =
            (0..PICTURE_DIMENSIONS / 64).flat_map(|word| [0, 16, 32, 48].map(|turn| (word, turn)));
        let found = Vec::from_iter(orders).into_par_iter().map(in_order);
        found.reduce(Vec::new, |mut all, more| {
            all.extend(more);
            all.sort_unstable();
            all.dedup();
            all
        })
    }

    async fn release_when_idle(self) {
        loop {
            tokio::time::sleep(IDLE_LIMIT / 4).await;
            // A search that holds the lock must not stall the async thread.
            if let Some(mut matrix) = self.0.try_lock()
                && matrix
                    .take_if(|loaded| loaded.used.elapsed() > IDLE_LIMIT)
                    .is_some()
            {
                return;
            }
        }
    }
}

impl Vector {
    /// One bit a dimension.
    fn signs(&self) -> [u64; PICTURE_DIMENSIONS / 64] {
        std::array::from_fn(|word| {
            let values = self.values[word * 64..][..64].iter();
            values.fold(0, |bits, &value| bits << 1 | u64::from(value < 0))
        })
    }

    fn cosine(&self, other: &Self) -> f32 {
        let products = self
            .values
            .iter()
            .zip(&other.values)
            .map(|(&a, &b)| i32::from(a) * i32::from(b));
        products.sum::<i32>() as f32 * self.scale * other.scale
    }
}

impl Cosines {
    pub fn of(&self, picture: usize) -> Option<f32> {
        self.0
            .get(picture)
            .copied()
            .filter(|cosine| !cosine.is_nan())
    }

    pub fn rows(&self) -> impl Iterator<Item = (usize, f32)> {
        self.0
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, cosine)| !cosine.is_nan())
    }
}

/// The size of one step, when the largest value takes `steps` of them.
fn step(vector: &[f32], steps: f32) -> f32 {
    vector
        .iter()
        .fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()))
        / steps
}

/// Dispatched, so that its plain loop is compiled for the widest SIMD that the processor has.
struct Scan<'a> {
    rows: &'a [Vector],
    query: &'a [i16; PICTURE_DIMENSIONS],
    scope: &'a Ids,
}

impl SimdOp for Scan<'_> {
    type Output = Vec<(usize, f32)>;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Self::Output {
        let mut products = Vec::with_capacity(self.rows.len());
        for row in self.rows {
            if self.scope.holds(row.picture as usize) {
                let mut sum = 0;
                for (&a, &b) in row.values.iter().zip(self.query) {
                    sum += i32::from(a) * i32::from(b);
                }
                products.push((row.picture as usize, sum as f32 * row.scale));
            }
        }
        products
    }
}
