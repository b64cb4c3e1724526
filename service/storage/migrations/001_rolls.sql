-- Lines are counted from each roll's first line. Times are Unix seconds.

CREATE TABLE rolls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    number TEXT NOT NULL,
    run INTEGER NOT NULL,
    lot TEXT NOT NULL,
    source TEXT NOT NULL,
    style TEXT NOT NULL,
    style_version INTEGER NOT NULL,
    style_facts TEXT NOT NULL,                 -- JSON
    rules TEXT NOT NULL,                       -- JSON: the whole rule set, as it was at the start
    mm_per_line REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'suspended', 'ended')),
    started REAL NOT NULL,
    ended REAL,
    lines INTEGER NOT NULL DEFAULT 0,
    width_px INTEGER NOT NULL DEFAULT 0,
    last_defect INTEGER NOT NULL DEFAULT 0,    -- the highest number ever given
    held INTEGER NOT NULL DEFAULT 0,
    -- `changes` counts edits of the record. The next two say which edit the grade and the certificate have seen.
    changes INTEGER NOT NULL DEFAULT 1,
    graded INTEGER NOT NULL DEFAULT 0,
    certified INTEGER NOT NULL DEFAULT 0,
    points INTEGER NOT NULL DEFAULT 0,
    points_per_100 REAL NOT NULL DEFAULT 0,
    verdict TEXT NOT NULL DEFAULT 'incomplete',
    revision INTEGER NOT NULL DEFAULT 0,       -- of the latest certificate
    aged_from REAL,                            -- retention's clock when it first saw the roll ended
    pictures_kept INTEGER NOT NULL DEFAULT 1,
    UNIQUE (number, run)
);
CREATE INDEX rolls_to_grade ON rolls (id) WHERE graded < changes;
CREATE INDEX rolls_to_certify ON rolls (id) WHERE certified < changes;

CREATE TABLE stretches (
    roll INTEGER NOT NULL REFERENCES rolls,
    line INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    kind TEXT NOT NULL,
    left_px REAL NOT NULL,
    right_px REAL NOT NULL,
    PRIMARY KEY (roll, line)
) WITHOUT ROWID;

CREATE TABLE gaps (
    roll INTEGER NOT NULL REFERENCES rolls,
    number INTEGER NOT NULL,
    x INTEGER NOT NULL,
    line INTEGER NOT NULL,
    width INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    cause TEXT NOT NULL,
    length_known INTEGER NOT NULL,
    PRIMARY KEY (roll, number)
) WITHOUT ROWID;

CREATE TABLE defects (
    roll INTEGER NOT NULL REFERENCES rolls,
    number INTEGER NOT NULL,                   -- negative for one that a person added
    x INTEGER NOT NULL,
    line INTEGER NOT NULL,
    width INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    peak_x INTEGER NOT NULL,
    peak_line INTEGER NOT NULL,
    score REAL NOT NULL,
    detectors TEXT NOT NULL,                   -- joined by commas
    plain_name TEXT NOT NULL,
    left_px INTEGER NOT NULL,
    right_px INTEGER NOT NULL,
    growing INTEGER NOT NULL DEFAULT 0,
    file TEXT NOT NULL DEFAULT '',
    guess TEXT,
    confidence REAL,
    harmless INTEGER NOT NULL DEFAULT 0,
    review TEXT CHECK (review IN ('confirmed', 'dismissed')),
    reviewed_name TEXT,
    reviewer TEXT NOT NULL DEFAULT '',
    reviewed REAL,
    classifier TEXT,                           -- its name and version
    name TEXT AS (coalesce(reviewed_name, guess, plain_name)),
    counts INTEGER AS (coalesce(review = 'confirmed', NOT harmless)),
    PRIMARY KEY (roll, number)
) WITHOUT ROWID;
CREATE INDEX defects_by_line ON defects (roll, line);
CREATE INDEX defects_reviewed ON defects (roll) WHERE review IS NOT NULL;

-- The defects that count, by class, so that history and statistics never scan the defects.
CREATE TABLE class_counts (
    roll INTEGER NOT NULL REFERENCES rolls,
    class TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (roll, class)
) WITHOUT ROWID;

CREATE TRIGGER count_new AFTER INSERT ON defects WHEN new.counts BEGIN
    INSERT INTO class_counts VALUES (new.roll, new.name, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_gone AFTER DELETE ON defects WHEN old.counts BEGIN
    UPDATE class_counts SET count = count - 1 WHERE roll = old.roll AND class = old.name;
END;
CREATE TRIGGER count_changed AFTER UPDATE ON defects WHEN old.name != new.name OR old.counts != new.counts BEGIN
    UPDATE class_counts SET count = count - old.counts WHERE roll = old.roll AND class = old.name;
    INSERT INTO class_counts VALUES (new.roll, new.name, new.counts)
        ON CONFLICT DO UPDATE SET count = count + new.counts;
END;

CREATE TABLE pictures (
    id INTEGER PRIMARY KEY,
    roll INTEGER NOT NULL,
    number INTEGER NOT NULL,
    x INTEGER NOT NULL,
    line INTEGER NOT NULL,
    png BLOB NOT NULL,
    UNIQUE (roll, number),
    FOREIGN KEY (roll, number) REFERENCES defects ON DELETE CASCADE
);

CREATE TABLE outlines (
    roll INTEGER NOT NULL,
    number INTEGER NOT NULL,
    polygon TEXT NOT NULL,                     -- JSON: [x, line] pairs
    PRIMARY KEY (roll, number),
    FOREIGN KEY (roll, number) REFERENCES defects ON DELETE CASCADE
);

-- Low-priority work still to be done on finished defects.
CREATE TABLE jobs (
    kind TEXT NOT NULL CHECK (kind IN ('classify', 'outline')),
    roll INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (kind, roll, number),
    FOREIGN KEY (roll, number) REFERENCES defects ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX jobs_by_defect ON jobs (roll, number);

CREATE TABLE overviews (
    roll INTEGER NOT NULL REFERENCES rolls,
    line INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (roll, line)
);

CREATE TABLE certificates (
    roll INTEGER NOT NULL REFERENCES rolls,
    revision INTEGER NOT NULL,
    issued REAL NOT NULL,
    verdict TEXT NOT NULL,
    points_per_100 REAL NOT NULL,
    number TEXT NOT NULL,                      -- the roll's at the time; no other roll may take this number and run
    run INTEGER NOT NULL,
    PRIMARY KEY (roll, revision)
) WITHOUT ROWID;
CREATE INDEX certificates_by_number ON certificates (number, run);

CREATE TABLE documents (
    roll INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    format TEXT NOT NULL,
    content BLOB NOT NULL,                     -- zlib
    PRIMARY KEY (roll, revision, format),
    FOREIGN KEY (roll, revision) REFERENCES certificates
);

CREATE TRIGGER certificate_changed BEFORE UPDATE ON certificates BEGIN SELECT raise(ABORT, 'certificates never change'); END;
CREATE TRIGGER certificate_deleted BEFORE DELETE ON certificates BEGIN SELECT raise(ABORT, 'certificates never change'); END;
CREATE TRIGGER document_changed BEFORE UPDATE ON documents BEGIN SELECT raise(ABORT, 'certificates never change'); END;
CREATE TRIGGER document_deleted BEFORE DELETE ON documents BEGIN SELECT raise(ABORT, 'certificates never change'); END;

-- Certificates that the export folder has yet to get.
CREATE TABLE outbox (
    roll INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (roll, revision),
    FOREIGN KEY (roll, revision) REFERENCES certificates
) WITHOUT ROWID;

-- The sub-folders of the recording folder that hold each roll's raw strips.
CREATE TABLE recordings (name TEXT PRIMARY KEY, roll INTEGER NOT NULL REFERENCES rolls) WITHOUT ROWID;

-- Retention's own clock, which a step of the wall clock cannot move far.
CREATE TABLE clock (seconds REAL NOT NULL, wall REAL);
INSERT INTO clock VALUES (0, NULL);
