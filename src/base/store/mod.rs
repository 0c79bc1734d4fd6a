//! The SQLite file and its migrations. The SQL for a table lives with the module that owns it.

mod backlog;
mod backups;
mod batches;
mod clock;
mod erasures;
pub mod folder;
mod full_text;
mod integrity;
mod stale_rows;
pub mod word_forms;

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

pub use backlog::Weight;
pub use backups::{Snapshot, set_aside};
pub use clock::trusted_now;
pub use erasures::{Erasure, note_erasure};
pub use full_text::IndexErasure;
pub use integrity::tables;
use jiff::Timestamp;
use rusqlite::{
    Connection, ErrorCode, Params, Row, ToSql, Transaction, TransactionBehavior,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Mutex;

use crate::base::blocking::blocking;

/// `user_version` counts how many of these have run. Only ever append.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_first_release.sql"),
    include_str!("migrations/002_memory.sql"),
    include_str!("migrations/003_spending.sql"),
    include_str!("migrations/004_unfinished_work.sql"),
    include_str!("migrations/005_reminders.sql"),
    include_str!("migrations/006_conversation.sql"),
    include_str!("migrations/007_library.sql"),
    include_str!("migrations/008_learning.sql"),
    include_str!("migrations/009_spending_by_purpose.sql"),
    include_str!("migrations/010_exchanges.sql"),
    include_str!("migrations/011_basis_of_answers.sql"),
    include_str!("migrations/012_tasks_and_zones.sql"),
    include_str!("migrations/013_clips.sql"),
    word_forms::MIGRATION,
    include_str!("migrations/015_dates_and_places.sql"),
];

/// More than one turn uses, so that none is compiled again in each turn.
const STATEMENTS_KEPT: usize = 96;
/// How long to wait for another Magpie process that is writing.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
/// How long to wait for other processes to stop reading the log. Every turn waits meanwhile.
const READER_PATIENCE: Duration = Duration::from_millis(500);
/// Long work is split into transactions of about this length.
const LONGEST_HOLD: Duration = Duration::from_millis(100);
/// The rest between them. Another process that wants to write asks for the lock about this often.
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed ({0}); check the disk's free space and run `magpie doctor`")]
    Sqlite(rusqlite::Error),
    #[error("another program has locked the database; close it and try again")]
    Locked,
    #[error("the data folder failed ({0}); check its free space and permissions")]
    Disk(std::io::Error),
    #[error(
        "the database has format {0} and this Magpie knows up to {known}; update Magpie",
        known = MIGRATIONS.len()
    )]
    Newer(u32),
    #[error(
        "the database was not upgraded, since it could not first be copied to {} ({cause}); free some space there, or fix its permissions",
        folder.display()
    )]
    NoBackup { folder: PathBuf, cause: String },
    #[error("`magpie restore` is filling it; try again when that has ended")]
    Restoring,
}

// Not `#[from]`: the cause is already in the message, and would be printed twice.
impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Disk(error)
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    backlog: Arc<backlog::Backlog>,
    /// For [`Self::glance`], which opens it.
    reader: Arc<parking_lot::Mutex<Option<Connection>>>,
    data_folder: Arc<Path>,
    /// Keeps a restore from replacing the database under this process.
    _in_use: Arc<File>,
}

impl Store {
    pub fn open(data_folder: &Path) -> Result<Self> {
        let in_use = Arc::new(folder::enter(data_folder)?);
        let mut connection = connect(data_folder)?;
        connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
        let version = known_version(&connection)?;
        use_write_ahead_log(&connection)?;
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;
             PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4000000;
             PRAGMA wal_autocheckpoint = 4000;
             CREATE TEMP TABLE unchecked (message TEXT PRIMARY KEY, channel TEXT NOT NULL);",
        )?;
        if version < MIGRATIONS.len() {
            in_transaction(&mut connection, |tx| migrate(tx, data_folder))?;
        }
        // Tidying is no reason to refuse a start.
        if let Ok(now) = in_transaction(&mut connection, trusted_now) {
            backups::expire(data_folder, now);
        }
        Ok(Self {
            connection: Arc::new(Mutex::new(connection)),
            backlog: Arc::default(),
            reader: Arc::default(),
            data_folder: data_folder.into(),
            _in_use: in_use,
        })
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_connection(|connection| query(connection)).await
    }

    /// For a read of a few rows that must not wait, even behind a write that is locked out. It runs
    /// on the calling thread, and does not see the backlog.
    pub fn glance<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut reader = self.reader.lock();
        match &mut *reader {
            Some(reader) => query(reader),
            None => query(reader.insert(connect(&self.data_folder)?)),
        }
    }

    /// One transaction. It survives a crash of Magpie, but perhaps not a power cut.
    pub async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let backlog = Arc::clone(&self.backlog);
        self.with_connection(move |connection| {
            backlog.run(connection)?;
            in_transaction(connection, change)
        })
        .await
    }

    /// One transaction that is on the disk when this returns.
    pub async fn write_durably<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let backlog = Arc::clone(&self.backlog);
        self.with_connection(move |connection| {
            backlog.run(connection)?;
            durably(connection, change)
        })
        .await
    }

    /// For an idle moment. It copies the log into the database, so that an answer seldom has to wait
    /// for that, and frees the cache.
    pub async fn tidy(&self) -> Result<()> {
        let tidy = "PRAGMA wal_checkpoint(PASSIVE); PRAGMA shrink_memory";
        self.read(|db| Ok(db.execute_batch(tidy)?)).await
    }

    /// Fails as locked if another process goes on reading, as a long export does.
    pub async fn empty_log(&self) -> Result<()> {
        self.read(empty_log).await
    }

    async fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // Waiting here, not on the pool, serves callers in order and ties up one thread at most.
        let mut connection = Arc::clone(&self.connection).lock_owned().await;
        blocking(move || work(&mut connection)).await
    }
}

/// The present, as the tables hold it.
pub fn now() -> i64 {
    Timestamp::now().as_second()
}

pub fn time_in(row: &Row, column: &str) -> rusqlite::Result<Timestamp> {
    Ok(Timestamp::from_second(row.get(column)?).unwrap_or_default())
}

/// The one column of each row that a query gives.
pub fn column<T: FromSql>(db: &Connection, query: &str, parameters: impl Params) -> Result<Vec<T>> {
    let mut query = db.prepare_cached(query)?;
    let rows = query.query_map(parameters, |row| row.get(0))?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

/// A column that holds a value as JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(|error| FromSqlError::Other(error.into()))
    }
}

pub fn to_blob(vector: &[f32]) -> Vec<u8> {
    vector
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

pub fn from_blob(blob: &[u8]) -> Vec<f32> {
    blob.as_chunks()
        .0
        .iter()
        .copied()
        .map(f32::from_le_bytes)
        .collect()
}

/// A connection to the database as it is, with no upgrade.
pub fn connect(data_folder: &Path) -> Result<Connection> {
    let connection = Connection::open(data_folder.join(folder::DATABASE))?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    Ok(connection)
}

fn empty_log(db: &Connection) -> Result<()> {
    db.busy_timeout(READER_PATIENCE)?;
    let is_busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    db.busy_timeout(LOCK_PATIENCE)?;
    if is_busy? {
        Err(StoreError::Locked)
    } else {
        Ok(())
    }
}

fn in_transaction<T>(
    connection: &mut Connection,
    change: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

fn durably<T>(
    connection: &mut Connection,
    change: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    connection.pragma_update(None, "synchronous", "FULL")?;
    let result = in_transaction(connection, change);
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    result
}

/// SQLite skips its busy timeout for this one switch, which two first runs can race for.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < LOCK_PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}

fn known_version(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(StoreError::Newer(version));
    }
    Ok(version as usize)
}

fn migrate(transaction: &Transaction, data_folder: &Path) -> Result<()> {
    // Read again under the lock: another process may have got here first.
    let done = known_version(transaction)?;
    if (1..MIGRATIONS.len()).contains(&done) {
        backups::before_migration(data_folder, done)?;
    }
    for (migration, version) in MIGRATIONS.iter().zip(1..).skip(done) {
        transaction.execute_batch(migration)?;
        if *migration == word_forms::MIGRATION {
            word_forms::fill(transaction)?;
        }
        transaction.pragma_update(None, "user_version", version)?;
    }
    Ok(())
}
