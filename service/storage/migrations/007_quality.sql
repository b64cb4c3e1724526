-- What the quality report needs of each ended roll, so that it never reads the defects.
CREATE TABLE tallies (
    roll INTEGER PRIMARY KEY REFERENCES rolls,
    area_m2 REAL NOT NULL,
    points INTEGER NOT NULL,
    classes TEXT NOT NULL,                     -- JSON, as are the next two
    lanes TEXT NOT NULL,
    repeats TEXT NOT NULL
);
-- Which edit the tally has seen, as `graded` says of the grade.
ALTER TABLE rolls ADD COLUMN tallied INTEGER NOT NULL DEFAULT 0;
CREATE INDEX rolls_to_tally ON rolls (id) WHERE tallied < changes AND source = 'line';

CREATE TABLE rollers (name TEXT NOT NULL, circumference_mm REAL NOT NULL, loom TEXT NOT NULL);
