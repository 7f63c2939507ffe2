-- The comments that have not been sent.
CREATE TABLE comments (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    turn    INTEGER NOT NULL, -- the number of the turn on whose diff it was made, or 0
    agent   TEXT NOT NULL,
    path    BLOB NOT NULL,
    first   INTEGER NOT NULL,
    last    INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    quote   TEXT NOT NULL, -- a JSON array of lines
    anchor  TEXT NOT NULL, -- a JSON object, by which those lines are found again
    text    TEXT NOT NULL
) STRICT;
CREATE INDEX comments_by_sandbox ON comments (sandbox);

-- The write that queues a prompt also deletes the comments in it, so a crash can neither lose nor repeat them.
ALTER TABLE prompts ADD COLUMN comments TEXT; -- a JSON array of their ids
CREATE TRIGGER comments_sent AFTER INSERT ON prompts BEGIN
    DELETE FROM comments WHERE id IN (SELECT value FROM json_each(NEW.comments));
END;

-- The user has looked at the turn's diff. Turns from before this column count as seen.
ALTER TABLE turns ADD COLUMN seen INTEGER NOT NULL DEFAULT 0;
UPDATE turns SET seen = 1 WHERE ended_at != 0;
CREATE INDEX unseen_turns ON turns (sandbox, number)
    WHERE seen = 0 AND ended_at != 0 AND files > 0 AND before != '' AND agent NOT IN ('', 'operator');
