-- The machine that inspected each roll; NULL for rolls stored before this was kept.
ALTER TABLE rolls ADD COLUMN machine TEXT;

-- Tells apart two machines that were given no name and whose computers have the same one.
CREATE TABLE identity (mark TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(3))));

-- The mount point under which each export folder was last seen, by which a missing share is known.
CREATE TABLE export_mounts (folder TEXT PRIMARY KEY, mount_point TEXT NOT NULL) WITHOUT ROWID;
