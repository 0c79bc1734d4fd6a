-- The keys of `base/words/folding.rs` that `described`, `printed` and `turn_words` lack, by the same
-- ids. SQL cannot make them, so `word_forms.rs` fills these tables.
CREATE VIRTUAL TABLE described_forms USING fts5 (keys, tokenize = 'ascii', columnsize = 0);
CREATE VIRTUAL TABLE printed_forms USING fts5 (keys, tokenize = 'ascii', columnsize = 0);
CREATE VIRTUAL TABLE turn_words_forms USING fts5 (keys, tokenize = 'ascii', columnsize = 0);
INSERT INTO described_forms (described_forms, rank) VALUES ('secure-delete', 1);
INSERT INTO printed_forms (printed_forms, rank) VALUES ('secure-delete', 1);
INSERT INTO turn_words_forms (turn_words_forms, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER turn_forms_outdated AFTER UPDATE OF typed, answer ON turns BEGIN
    DELETE FROM turn_words_forms WHERE rowid = old.id;
END;
CREATE TRIGGER turn_forms_erased AFTER DELETE ON turns BEGIN
    DELETE FROM turn_words_forms WHERE rowid = old.id;
END;
