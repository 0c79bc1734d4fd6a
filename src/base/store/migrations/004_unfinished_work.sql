-- What an erasure has still to remove outside the tables. A row is written in the erasure's own
-- transaction, and goes when the file, the backups and the write-ahead log are all clean.
CREATE TABLE unfinished_erasures (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL, -- whose data the backups may still hold
    file   TEXT -- an original under keepsakes/
) STRICT;

-- One row. Old turns are removed as of the trusted time, so one wrong clock reading removes none.
CREATE TABLE clock (
    trusted     INTEGER NOT NULL,
    unconfirmed INTEGER -- a reading far past the trusted one
) STRICT;
INSERT INTO clock (trusted) SELECT coalesce(max(at), unixepoch()) FROM turns;
