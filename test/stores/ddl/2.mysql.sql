CREATE TABLE IF NOT EXISTS toolyard_migrations (version BIGINT NOT NULL, PRIMARY KEY (version)) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin;
CREATE TABLE IF NOT EXISTS toolyard_call_totals (everyone BIGINT NOT NULL, owner VARCHAR(191) NOT NULL, span BIGINT NOT NULL, start BIGINT NOT NULL, total LONGTEXT NOT NULL, tools LONGTEXT NOT NULL, PRIMARY KEY (everyone, span, owner, start)) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin;
CREATE TABLE IF NOT EXISTS toolyard_totals_lock (id BIGINT NOT NULL, held BIGINT NOT NULL, PRIMARY KEY (id)) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_0900_bin;
ALTER TABLE toolyard_commits RENAME TO toolyard_journal;
ALTER TABLE toolyard_calls ADD COLUMN known_tool LONGTEXT;
ALTER TABLE toolyard_calls ADD COLUMN counted BIGINT;
CREATE INDEX toolyard_calls_by_counted ON toolyard_calls (counted, proposed_at, id);
DROP INDEX toolyard_calls_by_time ON toolyard_calls;
