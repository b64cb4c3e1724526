-- Accepted cut plans. Each issued piece is a row of `rolls` whose source is 'cut'.
CREATE TABLE cut_plans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    roll INTEGER NOT NULL REFERENCES rolls,
    number TEXT NOT NULL,                      -- the roll's at the time, as is the run
    run INTEGER NOT NULL,
    report TEXT NOT NULL,                      -- JSON: the plan as it was shown
    rules TEXT NOT NULL,                       -- JSON: those that it was made under, which may not be the roll's
    accepted REAL NOT NULL,
    name TEXT NOT NULL,
    standing TEXT NOT NULL DEFAULT 'current' CHECK (standing IN ('current', 'stale', 'withdrawn'))
);
CREATE UNIQUE INDEX plan_in_force ON cut_plans (roll) WHERE standing != 'withdrawn';

CREATE TABLE cut_pieces (
    piece INTEGER PRIMARY KEY REFERENCES rolls,
    plan INTEGER NOT NULL REFERENCES cut_plans,
    place INTEGER NOT NULL,                    -- among the plan's pieces, waste too, from 0
    parts TEXT NOT NULL,                       -- JSON: from and to, in metres of the whole roll
    faults TEXT NOT NULL                       -- JSON: see `Roll.plan_faults`
);
CREATE INDEX pieces_by_plan ON cut_pieces (plan);

-- 1 for a roll that its pieces stand for, and for a piece of a withdrawn plan. A lot counts neither.
ALTER TABLE rolls ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER plan_outdated AFTER UPDATE OF changes ON rolls BEGIN
    UPDATE cut_plans SET standing = 'stale' WHERE roll = new.id AND standing != 'withdrawn' AND standing != 'stale';
END;
-- A piece's certificate says how its plan stands, so it gets another revision.
CREATE TRIGGER standing_changed AFTER UPDATE OF standing ON cut_plans BEGIN
    UPDATE rolls SET changes = changes + 1, replaced = new.standing = 'withdrawn'
        WHERE id IN (SELECT piece FROM cut_pieces WHERE plan = new.id);
    UPDATE rolls SET replaced = new.standing != 'withdrawn' WHERE id = new.roll;
    DELETE FROM stops WHERE plan = new.id AND new.standing = 'withdrawn';
END;

-- The one rewinding table that the PLC is working through. A stop is deleted once it is done.
CREATE TABLE stops (
    number INTEGER PRIMARY KEY,
    plan INTEGER NOT NULL REFERENCES cut_plans,
    kind TEXT NOT NULL CHECK (kind IN ('cut', 'mend')),
    at_m REAL NOT NULL                         -- from the end at which rewinding begins
);
