CREATE TABLE IF NOT EXISTS toolyard_migrations (version INTEGER NOT NULL, PRIMARY KEY (version)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS toolyard_call_totals (everyone INTEGER NOT NULL, owner TEXT NOT NULL, span INTEGER NOT NULL, start INTEGER NOT NULL, total TEXT NOT NULL, tools TEXT NOT NULL, PRIMARY KEY (everyone, span, owner, start)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS toolyard_totals_lock (id INTEGER NOT NULL, held INTEGER NOT NULL, PRIMARY KEY (id)) WITHOUT ROWID;
ALTER TABLE toolyard_commits RENAME TO toolyard_journal;
ALTER TABLE toolyard_calls ADD COLUMN known_tool TEXT;
ALTER TABLE toolyard_calls ADD COLUMN counted INTEGER;
CREATE INDEX toolyard_calls_by_counted ON toolyard_calls (counted, proposed_at, id);
DROP INDEX toolyard_calls_by_time;
