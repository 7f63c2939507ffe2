-- The git commit that baton last made of a turn's change of one file.
CREATE TABLE commits (
    turn  INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    path  BLOB NOT NULL,
    after TEXT NOT NULL, -- the turn's checkpoint at that time, since an entry of outside changes can grow
    id    TEXT NOT NULL,
    PRIMARY KEY (turn, path)
) STRICT, WITHOUT ROWID;
