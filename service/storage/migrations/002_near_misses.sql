-- What stood out from the cloth but was too faint or too small to be listed. Another sensitivity can be tried on them.
CREATE TABLE near_misses (
    roll INTEGER NOT NULL REFERENCES rolls,
    score REAL NOT NULL,
    x INTEGER NOT NULL,
    line INTEGER NOT NULL,
    width INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    plain_name TEXT NOT NULL,
    PRIMARY KEY (roll, score, line, x)
) WITHOUT ROWID;
