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

-- A message that is set aside waits for `magpie doctor`.
ALTER TABLE sayings ADD COLUMN is_set_aside INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sayings ADD COLUMN failure TEXT; -- why its last attempt failed

-- The same for the queues whose jobs are pictures and observations. A row goes when its job is done.
CREATE TABLE job_failures (
    queue        TEXT NOT NULL, -- 'ocr', 'picture embedding' or 'fact embedding'
    job          INTEGER NOT NULL, -- the picture or the observation
    attempts     INTEGER NOT NULL DEFAULT 0,
    not_before   INTEGER NOT NULL DEFAULT 0,
    is_set_aside INTEGER NOT NULL DEFAULT 0,
    failure      TEXT,
    UNIQUE (queue, job)
) STRICT;

CREATE TRIGGER failed_picture_erased AFTER DELETE ON pictures BEGIN
    DELETE FROM job_failures WHERE queue IN ('ocr', 'picture embedding') AND job = old.id;
END;
-- Keeping a picture again replaces a file that was missing or damaged.
CREATE TRIGGER failed_picture_kept AFTER INSERT ON keepsakes BEGIN
    DELETE FROM job_failures WHERE queue IN ('ocr', 'picture embedding') AND job = new.picture;
END;
CREATE TRIGGER failed_observation_erased AFTER DELETE ON observations BEGIN
    DELETE FROM job_failures WHERE queue = 'fact embedding' AND job = old.id;
END;
CREATE TRIGGER failed_observation_reworded AFTER UPDATE OF text ON observations BEGIN
    DELETE FROM job_failures WHERE queue = 'fact embedding' AND job = old.id;
END;
