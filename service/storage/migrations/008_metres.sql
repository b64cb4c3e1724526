-- What was measured in each metre; see `Metre`. A metre in which no cloth was inspected has no row.
CREATE TABLE metres (
    roll INTEGER NOT NULL REFERENCES rolls,
    start_m REAL NOT NULL,
    length_m REAL NOT NULL,
    width_mm REAL,
    shade_left REAL,
    shade_middle REAL,
    shade_right REAL,
    lamp REAL,
    shade_graded INTEGER NOT NULL,
    barre_percent REAL,
    skew_percent REAL,
    bow_percent REAL,
    picks_per_cm REAL,
    ends_per_cm REAL,
    PRIMARY KEY (roll, start_m)
) WITHOUT ROWID;
