//! Which saves and pictures a search may consider. It is settled before anything is ranked.

use rusqlite::{Connection, params};

use crate::{
    base::{
        access::{Audience, Reach},
        store::Result,
    },
    sight::keepsakes::Period,
};

/// A set of row ids, all below [`Ids::end`].
pub enum Ids {
    All { end: usize },
    Only { members: Vec<bool>, count: usize },
}

impl Ids {
    fn none(end: usize) -> Self {
        Self::Only {
            members: vec![false; end],
            count: 0,
        }
    }

    fn insert(&mut self, id: usize) {
        if let Self::Only { members, count } = self
            && let Some(member @ false) = members.get_mut(id)
        {
            (*member, *count) = (true, *count + 1);
        }
    }

    pub fn holds(&self, id: usize) -> bool {
        match self {
            Self::All { end } => id < *end,
            Self::Only { members, .. } => members.get(id) == Some(&true),
        }
    }

    pub fn end(&self) -> usize {
        match self {
            Self::All { end } => *end,
            Self::Only { members, .. } => members.len(),
        }
    }

    /// Forgotten rows may be counted too.
    pub fn count(&self) -> usize {
        match self {
            Self::All { end } => *end,
            Self::Only { count, .. } => *count,
        }
    }
}

pub struct Scope {
    pub keepsakes: Ids,
    pub pictures: Ids,
}

impl Scope {
    /// A period holds what was kept in it, what has one of its days printed on it and, for the owner,
    /// what was taken in it. When a picture was taken is in its EXIF, which guests do not get.
    pub fn new(db: &Connection, reach: Reach, period: Option<&Period>) -> Result<Self> {
        let last_ids = "SELECT (SELECT coalesce(max(id), 0) FROM keepsakes), (SELECT coalesce(max(id), 0) FROM pictures)";
        let ids = |row: &rusqlite::Row| {
            Ok((
                row.get::<_, u32>(0)? as usize,
                row.get::<_, u32>(1)? as usize,
            ))
        };
        let (keepsakes, pictures) = db.prepare_cached(last_ids)?.query_row([], ids)?;
        let (keepsakes, pictures) = (keepsakes + 1, pictures + 1);
        let mut scope = Self {
            keepsakes: Ids::none(keepsakes),
            pictures: Ids::none(pictures),
        };
        let [seconds, taken] = [Period::seconds, Period::camera_seconds]
            .map(|of| period.map_or(i64::MIN..i64::MAX, of));
        let days = period.map(Period::days).unwrap_or_default();
        let (members, channel) = match (reach, period) {
            (Reach::Nothing, _) => return Ok(scope),
            (Reach::Everything(_owner), None) => {
                return Ok(Self { keepsakes: Ids::All { end: keepsakes }, pictures: Ids::All { end: pictures } });
            }
            (Reach::Everything(_owner), Some(_)) => (
                "SELECT id, picture FROM keepsakes WHERE ?1 IS NULL AND at >= ?2 AND at < ?3
                 AND at IS NOT (SELECT taken FROM pictures WHERE pictures.id = picture) UNION ALL
                 SELECT keepsakes.id, picture FROM pictures CROSS JOIN keepsakes ON picture = pictures.id
                 WHERE taken >= ?4 AND taken < ?5 UNION ALL
                 SELECT id, picture FROM printed_dates CROSS JOIN keepsakes USING (picture)
                 WHERE day >= ?6 AND day < ?7",
                None,
            ),
            (Reach::Channel(channel), _) => (
                "SELECT id, picture FROM keepsakes WHERE channel = ?1 AND (at >= ?2 AND at < ?3 OR EXISTS
                 (SELECT 1 FROM printed_dates WHERE picture = keepsakes.picture AND day >= ?6 AND day < ?7))",
                Some(channel.to_string()),
            ),
        };
        for row in db.prepare_cached(members)?.query_map(
            params![
                channel,
                seconds.start,
                seconds.end,
                taken.start,
                taken.end,
                days.start,
                days.end
            ],
            ids,
        )? {
            let (keepsake, picture) = row?;
            scope.keepsakes.insert(keepsake);
            scope.pictures.insert(picture);
        }
        Ok(scope)
    }

    /// The part that was taken at one of these places. It leaves out what was kept in the channel
    /// that is listening, since a match there would tell everyone where the picture was taken.
    pub fn taken_at(self, db: &Connection, places: &[i64], listening: Audience) -> Result<Self> {
        let channel = match listening {
            Audience::Channel(channel) => Some(channel.to_string()),
            Audience::OwnerAlone => None,
        };
        let mut there = Self {
            keepsakes: Ids::none(self.keepsakes.end()),
            pictures: Ids::none(self.pictures.end()),
        };
        let mut members = db.prepare_cached(
            "SELECT keepsakes.id, picture FROM json_each(?1) CROSS JOIN keepsakes ON place = value
             WHERE ?2 IS NULL OR channel IS NOT ?2",
        )?;
        let mut rows = members.query(params![serde_json::json!(places).to_string(), channel])?;
        while let Some(row) = rows.next()? {
            let (keepsake, picture): (u32, u32) = row.try_into()?;
            if self.keepsakes.holds(keepsake as usize) {
                there.keepsakes.insert(keepsake as usize);
                there.pictures.insert(picture as usize);
            }
        }
        Ok(there)
    }
}
