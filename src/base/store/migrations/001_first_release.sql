-- Times are seconds since 1970, UTC. A person is 'owner' or 'guest:<id>'.
-- A conversation is 'terminal', 'dm:<user id>' or 'channel:<id>'.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE work_conversations (
    conversation TEXT PRIMARY KEY
) STRICT;

CREATE TABLE turns (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    person       TEXT NOT NULL,
    speaker      TEXT NOT NULL, -- display name
    at           INTEGER NOT NULL,
    typed        TEXT NOT NULL, -- the person's own words
    enclosed     TEXT NOT NULL, -- quoted messages and files, already fenced
    answer       TEXT NOT NULL
) STRICT;
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX turns_by_age ON turns (at);

-- Each person's latest pictures in a conversation, for "keep that" and follow-up questions.
CREATE TABLE recent_pictures (
    id           INTEGER PRIMARY KEY,
    turn         INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    conversation TEXT NOT NULL,
    person       TEXT NOT NULL,
    at           INTEGER NOT NULL,
    name         TEXT NOT NULL,
    hash         TEXT NOT NULL,
    width        INTEGER NOT NULL, -- of the preview
    height       INTEGER NOT NULL,
    preview      BLOB NOT NULL,
    original     BLOB -- the owner's only; a tall picture has a row a page, and this on the first
) STRICT;
CREATE INDEX recent_pictures_by_turn ON recent_pictures (turn);
CREATE INDEX recent_pictures_by_person ON recent_pictures (conversation, person);

-- One row an original. A row whose model or reader is not today's is waiting to be indexed.
CREATE TABLE pictures (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    file   TEXT NOT NULL UNIQUE, -- <sha-256>.<extension>, under keepsakes/
    width  INTEGER NOT NULL, -- upright
    height INTEGER NOT NULL,
    taken  INTEGER, -- from its EXIF
    model  TEXT NOT NULL DEFAULT '', -- the embedding model that last saw it
    reader TEXT NOT NULL DEFAULT '' -- the OCR engine and languages that last read it
) STRICT;
CREATE INDEX pictures_by_date ON pictures (taken) WHERE taken IS NOT NULL;
CREATE INDEX pictures_by_model ON pictures (model);
CREATE INDEX pictures_by_reader ON pictures (reader);

-- One row a save. AUTOINCREMENT, so that an old receipt never names a newer picture.
CREATE TABLE keepsakes (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    picture INTEGER NOT NULL REFERENCES pictures,
    name    TEXT NOT NULL,
    about   TEXT NOT NULL,
    note    TEXT,
    kind    TEXT,
    channel TEXT, -- where it was posted and kept; NULL for a private save
    at      INTEGER NOT NULL -- for an import, the file's own date
) STRICT;
CREATE INDEX keepsakes_by_picture ON keepsakes (picture);
CREATE INDEX keepsakes_by_channel ON keepsakes (channel, at, picture) WHERE channel IS NOT NULL;
CREATE INDEX keepsakes_by_date ON keepsakes (at, picture);

-- Ids only grow, so a process catches up on others' work by reading past the last id that it saw.
CREATE TABLE vectors (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    picture INTEGER NOT NULL UNIQUE REFERENCES pictures ON DELETE CASCADE,
    model   TEXT NOT NULL,
    scale   REAL NOT NULL,
    vector  BLOB NOT NULL -- signed bytes; times the scale, they make a unit vector
) STRICT;

-- A save's description, by the keepsake's id, and the text in a picture, by the picture's id.
CREATE VIRTUAL TABLE described USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE printed USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO described (described, rank) VALUES ('secure-delete', 1);
INSERT INTO printed (printed, rank) VALUES ('secure-delete', 1);

-- The words of both, unstemmed, to find what a mistyped word meant.
CREATE TABLE lexicon (
    initial TEXT NOT NULL,
    length  INTEGER NOT NULL,
    word    TEXT NOT NULL,
    uses    INTEGER NOT NULL,
    PRIMARY KEY (initial, length, word)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id        INTEGER PRIMARY KEY,
    at        INTEGER NOT NULL,
    person    TEXT NOT NULL,
    tool      TEXT NOT NULL,
    arguments TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    keepsake  INTEGER -- the save that this call made
) STRICT;
CREATE INDEX audit_by_keepsake ON audit (keepsake) WHERE keepsake IS NOT NULL;

CREATE TABLE guest_turns (
    id     INTEGER PRIMARY KEY,
    person TEXT NOT NULL,
    at     INTEGER NOT NULL,
    tokens INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX guest_turns_by_person ON guest_turns (person, at);
CREATE INDEX guest_turns_by_age ON guest_turns (at, tokens);

CREATE TABLE egress (
    id   INTEGER PRIMARY KEY,
    at   INTEGER NOT NULL,
    host TEXT NOT NULL,
    what TEXT NOT NULL
) STRICT;
