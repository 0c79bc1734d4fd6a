-- What models with a known price have cost, by local day (YYYY-MM-DD).
CREATE TABLE spending (
    day     TEXT PRIMARY KEY,
    dollars REAL NOT NULL
) STRICT;
