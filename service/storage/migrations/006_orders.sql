-- Whom and what each roll is for, and where it was woven.
ALTER TABLE rolls ADD COLUMN "order" TEXT NOT NULL DEFAULT '';
ALTER TABLE rolls ADD COLUMN customer TEXT NOT NULL DEFAULT '';
ALTER TABLE rolls ADD COLUMN loom TEXT NOT NULL DEFAULT '';
ALTER TABLE rolls ADD COLUMN shift TEXT NOT NULL DEFAULT '';
-- JSON: the line's own rule set at the start, which applies while the roll's order chooses none. NULL: it is `rules`.
ALTER TABLE rolls ADD COLUMN line_rules TEXT;
-- Beside `verdict`; NULL while that is incomplete.
ALTER TABLE rolls ADD COLUMN quality TEXT;
UPDATE rolls SET quality = CASE verdict WHEN 'pass' THEN 'first' WHEN 'fail' THEN 'second' END;

-- The order list, as imported from the ERP. A roll copies what it needs when it starts.
CREATE TABLE orders (
    "order" TEXT PRIMARY KEY COLLATE NOCASE,
    customer TEXT NOT NULL DEFAULT '',
    style TEXT NOT NULL DEFAULT '',
    lot TEXT NOT NULL DEFAULT '',
    rules TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

CREATE TABLE listed_rolls (
    roll TEXT PRIMARY KEY COLLATE NOCASE,      -- its number
    "order" TEXT NOT NULL DEFAULT '' COLLATE NOCASE,
    customer TEXT NOT NULL DEFAULT '',
    style TEXT NOT NULL DEFAULT '',
    lot TEXT NOT NULL DEFAULT '',
    loom TEXT NOT NULL DEFAULT '',
    shift TEXT NOT NULL DEFAULT '',
    shipment TEXT NOT NULL DEFAULT '' COLLATE NOCASE
) WITHOUT ROWID;
CREATE INDEX listed_by_order ON listed_rolls ("order");
CREATE INDEX listed_by_shipment ON listed_rolls (shipment);

-- What people did about gaps. A closure is of the gap as it then was, so one that grows or recurs is open again.
CREATE TABLE closures (
    roll INTEGER NOT NULL REFERENCES rolls,
    x INTEGER NOT NULL,
    line INTEGER NOT NULL,
    width INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    cause TEXT NOT NULL,
    length_known INTEGER NOT NULL,
    closed TEXT NOT NULL CHECK (closed IN ('inspected by hand', 'cut out')),
    name TEXT NOT NULL,
    time REAL NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (roll, line, x, width, lines, cause, length_known)
) WITHOUT ROWID;

CREATE TRIGGER gap_recurred AFTER INSERT ON gaps BEGIN
    DELETE FROM closures WHERE roll = new.roll AND line = new.line AND x = new.x AND cause = new.cause;
END;
