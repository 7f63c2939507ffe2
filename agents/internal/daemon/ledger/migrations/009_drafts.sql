-- The agent works in a draft, with these settings.
ALTER TABLE agents ADD COLUMN draft INTEGER NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN land TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN check_line TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN check_timeout INTEGER NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN port INTEGER NOT NULL DEFAULT 0;

-- What was last seen of a draft, so that a stopped sandbox can say what has not landed.
CREATE TABLE drafts (
    sandbox  TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    agent    TEXT NOT NULL,
    standing TEXT NOT NULL, -- a JSON object
    PRIMARY KEY (sandbox, agent)
) STRICT;

-- A turn in a draft never gets a number. It has begun once it has started_at, and its row goes when it ends.
ALTER TABLE turns ADD COLUMN in_draft INTEGER NOT NULL DEFAULT 0;
-- When the work began that a landing brings.
ALTER TABLE turns ADD COLUMN drafted_at INTEGER NOT NULL DEFAULT 0;

-- The agent in whose draft the program runs.
ALTER TABLE programs ADD COLUMN draft TEXT NOT NULL DEFAULT '';
-- The agent in whose draft the operator's pane runs, and the one on whose draft the comment is.
ALTER TABLE panes ADD COLUMN draft TEXT NOT NULL DEFAULT '';
ALTER TABLE comments ADD COLUMN draft TEXT NOT NULL DEFAULT '';
