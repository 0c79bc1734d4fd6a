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
    original     BLOB -- the owner's only
) STRICT;
CREATE INDEX recent_pictures_by_turn ON recent_pictures (turn);
CREATE INDEX recent_pictures_by_person ON recent_pictures (conversation, person);

-- One row a save. AUTOINCREMENT, so that an old receipt never names a newer picture.
CREATE TABLE keepsakes (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    file    TEXT NOT NULL, -- <sha-256>.<extension>, under keepsakes/
    name    TEXT NOT NULL,
    width   INTEGER NOT NULL, -- upright
    height  INTEGER NOT NULL,
    about   TEXT NOT NULL,
    note    TEXT,
    kind    TEXT,
    channel TEXT, -- where it was posted and kept; NULL for a private save
    at      INTEGER NOT NULL
) STRICT;
CREATE INDEX keepsakes_by_file ON keepsakes (file);
CREATE INDEX keepsakes_by_channel ON keepsakes (channel);

-- The rowid is the keepsake's id.
CREATE VIRTUAL TABLE keepsake_words USING fts5 (
    description,
    tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO keepsake_words (keepsake_words, rank) VALUES ('secure-delete', 1);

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
