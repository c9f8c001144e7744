CREATE TABLE IF NOT EXISTS toolyard_migrations (version BIGINT NOT NULL, PRIMARY KEY (version));
CREATE TABLE IF NOT EXISTS toolyard_call_totals (everyone BIGINT NOT NULL, owner VARCHAR(191) COLLATE "C" NOT NULL, span BIGINT NOT NULL, start BIGINT NOT NULL, total TEXT NOT NULL, tools TEXT NOT NULL, PRIMARY KEY (everyone, span, owner, start));
CREATE TABLE IF NOT EXISTS toolyard_totals_lock (id BIGINT NOT NULL, held BIGINT NOT NULL, PRIMARY KEY (id));
ALTER TABLE toolyard_commits RENAME TO toolyard_journal;
ALTER TABLE toolyard_calls ADD COLUMN known_tool TEXT;
ALTER TABLE toolyard_calls ADD COLUMN counted BIGINT;
CREATE INDEX toolyard_calls_by_counted ON toolyard_calls (counted, proposed_at, id);
DROP INDEX toolyard_calls_by_time;
