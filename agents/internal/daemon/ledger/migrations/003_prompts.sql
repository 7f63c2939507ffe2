-- One row for each prompt, whether it was queued or typed in the agent's pane.
CREATE TABLE prompts (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    sandbox       TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    agent         TEXT NOT NULL,
    state         TEXT NOT NULL,
    queued_at     INTEGER NOT NULL,
    keeper        TEXT NOT NULL, -- of the program that it was typed into, or that runs it
    turn_id       INTEGER NOT NULL DEFAULT 0, -- the id of the turn that it waits for or runs in
    turn          INTEGER NOT NULL DEFAULT 0, -- that turn's number, once it has begun
    outcome       TEXT NOT NULL DEFAULT '',
    reason        TEXT NOT NULL DEFAULT '',
    unconfirmed   INTEGER NOT NULL DEFAULT 0, -- it may still stand in the agent's input, and nobody has looked yet
    input_tokens  INTEGER, -- these three are NULL where the agent reported none
    output_tokens INTEGER,
    cost_usd      REAL,
    answer        TEXT NOT NULL DEFAULT '', -- the long columns come last, so that a query of the others skips them
    text          TEXT NOT NULL
) STRICT;
CREATE INDEX prompts_by_sandbox ON prompts (sandbox, id);
CREATE INDEX prompts_by_turn ON prompts (sandbox, turn);
