-- Every class that was ever in force. Rows stay when their defects go, so that a review key keeps its meaning.
CREATE TABLE classes (place INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO classes (name) SELECT class FROM class_counts GROUP BY class
    ORDER BY max(count) = 0, min(roll) FILTER (WHERE count > 0), class;

CREATE TRIGGER class_used AFTER INSERT ON class_counts WHEN new.class NOT IN (SELECT name FROM classes) BEGIN
    INSERT INTO classes (name) VALUES (new.class);
END;

-- The lowest number ever given to a defect that a person added. One that is taken back leaves its number unused.
ALTER TABLE rolls ADD COLUMN last_added INTEGER NOT NULL DEFAULT 0;
UPDATE rolls SET last_added = coalesce((SELECT min(number) FROM defects WHERE roll = id AND number < 0), 0);
