-- Each day that a date in a picture's text can mean, as 2026-03-14.
CREATE TABLE printed_dates (
    day     TEXT NOT NULL,
    picture INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
    PRIMARY KEY (day, picture)
) STRICT, WITHOUT ROWID;
CREATE INDEX printed_dates_by_picture ON printed_dates (picture);

-- The towns near which pictures were taken. A place exists while it has a save.
CREATE TABLE places (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    town     TEXT NOT NULL,
    district TEXT NOT NULL,
    region   TEXT NOT NULL,
    country  TEXT NOT NULL, -- its ISO 3166 code
    names    TEXT NOT NULL, -- what a query may call it, one name to a line
    UNIQUE (town, district, region, country)
) STRICT;
-- Each save of a picture has its place, so that a search by place reads one index.
ALTER TABLE keepsakes ADD COLUMN place INTEGER REFERENCES places;
CREATE INDEX keepsakes_by_place ON keepsakes (place, picture, channel) WHERE place IS NOT NULL;
CREATE TRIGGER placed_keepsake_erased AFTER DELETE ON keepsakes WHEN old.place IS NOT NULL BEGIN
    DELETE FROM places WHERE id = old.place AND NOT EXISTS (SELECT 1 FROM keepsakes WHERE place = old.place);
END;

-- The pictures whose place and dates are yet to be worked out.
CREATE TABLE unsurveyed_pictures (
    picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE
) STRICT;
INSERT INTO unsurveyed_pictures SELECT id FROM pictures;

-- A digest of the path that it was imported from, by which a rename is told from a copy.
ALTER TABLE keepsakes ADD COLUMN source INTEGER;
-- Followed folders are read once more, so that their saves get one.
DELETE FROM followed_files;
