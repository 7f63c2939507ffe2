-- The alerts that stand in a sandbox, so that the next supervisor does not ring them again.
CREATE TABLE alerts (
    sandbox  TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    standing TEXT NOT NULL -- a JSON object
) STRICT;

-- The pane's program did not end by itself, but with its sandbox or its supervisor.
ALTER TABLE panes ADD COLUMN stopped INTEGER NOT NULL DEFAULT 0;
