-- A circle is where something was said: 'private', 'channel:<id>', or 'server:<id>' for a channel
-- that is open to all of its server.

CREATE TABLE people (
    person    TEXT PRIMARY KEY,
    is_paused INTEGER NOT NULL DEFAULT 0,
    erasures  INTEGER NOT NULL DEFAULT 0, -- lets a turn under way see that it came too late
    revision  INTEGER NOT NULL DEFAULT 0 -- grows with each change to their observations
) STRICT;

CREATE TABLE observations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    person     TEXT NOT NULL,
    circle     TEXT NOT NULL,
    text       TEXT NOT NULL,
    tags       TEXT NOT NULL, -- apart by commas
    source     TEXT NOT NULL, -- the person's message, or the command
    at         INTEGER NOT NULL,
    is_retired INTEGER NOT NULL DEFAULT 0, -- by write-back, so it can be undone
    model      TEXT NOT NULL DEFAULT '', -- what made the vector
    vector     BLOB -- little-endian f32
) STRICT;
CREATE INDEX observations_by_person ON observations (person, text);
CREATE INDEX observations_by_model ON observations (model);

CREATE TRIGGER observation_added AFTER INSERT ON observations BEGIN
    INSERT INTO people (person, revision) VALUES (new.person, 1)
    ON CONFLICT DO UPDATE SET revision = revision + 1;
END;
CREATE TRIGGER observation_changed AFTER UPDATE ON observations BEGIN
    UPDATE people SET revision = revision + 1 WHERE person = new.person;
END;
CREATE TRIGGER observation_erased AFTER DELETE ON observations BEGIN
    UPDATE people SET revision = revision + 1 WHERE person = old.person;
END;

CREATE TABLE earlier_versions (
    id          INTEGER PRIMARY KEY,
    observation INTEGER NOT NULL REFERENCES observations ON DELETE CASCADE,
    circle      TEXT NOT NULL,
    text        TEXT NOT NULL,
    tags        TEXT NOT NULL,
    source      TEXT NOT NULL,
    at          INTEGER NOT NULL
) STRICT;
CREATE INDEX earlier_versions_by_observation ON earlier_versions (observation);

CREATE TABLE summaries (
    person TEXT NOT NULL,
    kind   TEXT NOT NULL, -- 'profile' or 'focus'
    circle TEXT NOT NULL,
    text   TEXT NOT NULL,
    UNIQUE (person, kind, circle) -- replaced, so the highest rowid is the newest
) STRICT;

-- The write-back queue: a person's own words, waiting first for write-back and then for the
-- profile agent. AUTOINCREMENT, so that a job can tell that its rows were erased.
CREATE TABLE sayings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    person       TEXT NOT NULL,
    circle       TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at           INTEGER NOT NULL,
    text         TEXT NOT NULL,
    is_learned   INTEGER NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    not_before   INTEGER NOT NULL DEFAULT 0,
    is_urgent    INTEGER NOT NULL DEFAULT 0 -- it outdated a fact that the profile may hold
) STRICT;
CREATE INDEX sayings_by_person ON sayings (person, circle, is_learned);
CREATE INDEX sayings_by_age ON sayings (at);

-- The embeddings of persona/labels.md, which take seconds to make.
CREATE TABLE labels (
    label  TEXT NOT NULL,
    model  TEXT NOT NULL,
    vector BLOB NOT NULL, -- little-endian f32
    PRIMARY KEY (label, model)
) STRICT;
