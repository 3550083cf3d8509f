-- Claims, the log, runs and answers are only ever appended to. Their rows hold JSON.
CREATE TABLE claims (seq INTEGER PRIMARY KEY, change TEXT NOT NULL, data TEXT NOT NULL) STRICT;
CREATE INDEX claims_by_change ON claims (change);

CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    change TEXT NOT NULL,
    data TEXT NOT NULL,
    at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;
CREATE INDEX log_by_change ON log (change);

CREATE TABLE runs (seq INTEGER PRIMARY KEY, change TEXT NOT NULL, data TEXT NOT NULL) STRICT;
CREATE INDEX runs_by_change ON runs (change);

CREATE TABLE answers (seq INTEGER PRIMARY KEY, change TEXT NOT NULL, data TEXT NOT NULL) STRICT;
CREATE INDEX answers_by_change ON answers (change);

-- How each decided finding ended, by source: the maintainer's record across changes.
CREATE TABLE outcomes (
    change TEXT NOT NULL,
    finding TEXT NOT NULL,
    source TEXT NOT NULL,
    rule TEXT,
    confidence REAL,
    below_floor INTEGER NOT NULL,
    confirmed INTEGER NOT NULL,
    PRIMARY KEY (change, finding, source)
) STRICT, WITHOUT ROWID;

-- Values that are replaced: drafts, viewed marks, heads seen, writes to a forge, cached replies.
CREATE TABLE slots (
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    data TEXT NOT NULL,
    at INTEGER NOT NULL DEFAULT (unixepoch()),
    UNIQUE (kind, scope, name)
) STRICT;
