-- Times are Unix nanoseconds, and 0 until the thing has happened.

CREATE TABLE sandboxes (
    name          TEXT PRIMARY KEY,
    setup         TEXT NOT NULL, -- its provider, limits and engine, as a JSON object
    provider_id   TEXT NOT NULL, -- the provider's id for it, since its last start
    root          TEXT NOT NULL,
    ttl           INTEGER NOT NULL,
    host_commands INTEGER NOT NULL,
    state         TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    source        TEXT NOT NULL, -- the folder that a copy was seeded from
    call_key      TEXT NOT NULL -- a call's scope and ids, as a JSON array of Go string literals
) STRICT;

CREATE TABLE agents (
    sandbox  TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    name     TEXT NOT NULL,
    mode     TEXT NOT NULL,
    detached INTEGER NOT NULL,
    profile  TEXT NOT NULL,
    no_gate  INTEGER NOT NULL,
    shell    INTEGER NOT NULL, -- a read-only profile keeps its shell
    session  TEXT NOT NULL, -- the agent's own id for the conversation in its pane
    PRIMARY KEY (sandbox, name)
) STRICT;

CREATE TABLE panes (
    sandbox   TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    name      TEXT NOT NULL,
    agent     TEXT NOT NULL,
    as_turn   INTEGER NOT NULL,
    args      TEXT NOT NULL, -- a JSON array of Go string literals
    timeout   INTEGER NOT NULL,
    history   INTEGER NOT NULL,
    state     TEXT NOT NULL,
    exit_code INTEGER,
    profile   TEXT NOT NULL, -- with one, args are only what was added to it
    base      TEXT NOT NULL,
    task      TEXT NOT NULL,
    label     TEXT NOT NULL,
    PRIMARY KEY (sandbox, name)
) STRICT;

-- One row for each live keeper.
CREATE TABLE programs (
    keeper     TEXT PRIMARY KEY,
    sandbox    TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    keeper_pid INTEGER NOT NULL,
    agent      TEXT NOT NULL,
    pane       TEXT NOT NULL,
    turn       INTEGER NOT NULL, -- the id of the turn that it runs in, or 0
    command    TEXT NOT NULL,
    gated      INTEGER NOT NULL,
    read_only  INTEGER NOT NULL, -- its mount of the workspace is so for good
    outer_keeper TEXT NOT NULL, -- of the agent's program that started it, whose gate it is behind
    over       INTEGER NOT NULL -- the program has exited; the keeper stays for its survivors
) STRICT;

-- A row is a place in line until it has a number, and a lease until it has ended.
CREATE TABLE turns (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    sandbox    TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    agent      TEXT NOT NULL,
    kind       TEXT NOT NULL,
    keeper     TEXT NOT NULL, -- whose command or prompt it is for, if any
    command    TEXT NOT NULL,
    prompt     TEXT NOT NULL,
    number     INTEGER NOT NULL,
    suspended  INTEGER NOT NULL,
    queued_at  INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL,
    outcome    TEXT NOT NULL,
    before     TEXT NOT NULL DEFAULT '', -- checkpoints; empty if they failed or have expired
    after      TEXT NOT NULL DEFAULT '',
    undoes     INTEGER NOT NULL DEFAULT 0, -- the number of the turn that it took back
    problem    TEXT NOT NULL DEFAULT '',
    files      INTEGER NOT NULL DEFAULT 0, -- the sums of its changes
    added      INTEGER NOT NULL DEFAULT 0,
    removed    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX turns_by_number ON turns (sandbox, number);
CREATE INDEX open_turns ON turns (sandbox) WHERE ended_at = 0;

CREATE TABLE changes (
    turn    INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    path    BLOB NOT NULL,
    kind    TEXT NOT NULL,
    added   INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (turn, path)
) STRICT, WITHOUT ROWID;

-- A sandbox's first checkpoint, and the last that a turn or an outside entry accounts for.
CREATE TABLE histories (
    sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    origin  TEXT NOT NULL,
    head    TEXT NOT NULL
) STRICT;

CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    time    INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    agent   TEXT NOT NULL,
    message TEXT NOT NULL,
    outcome TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_sandbox ON events (sandbox, seq)
