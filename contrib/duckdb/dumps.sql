-- The table `runs`: one row for each dump, that is for each run of a job on each node.
-- The other files here query it. From the dump directory:
--   duckdb -c '.read /usr/share/jobmem/contrib/duckdb/dumps.sql' -c 'FROM runs LIMIT 10'
-- With JOBMEM_FROM or JOBMEM_TO in the environment, such as 2026-01-31, it has only the runs that
-- ended from or up to that day (UTC).
--
-- Users can edit their own dumps. So the owner comes from the path, only the columns named here are
-- read, a damaged file is left out, and no text that is printed holds a control character.
CREATE OR REPLACE MACRO plain(text) AS regexp_replace(text, '\p{C}', '?', 'g');
CREATE OR REPLACE MACRO gib(bytes) AS round(bytes / 1024 ^ 3, 2);

SET VARIABLE first_day = coalesce(nullif(getenv('JOBMEM_FROM'), ''), '-infinity')::DATE;
SET VARIABLE last_day = coalesce(nullif(getenv('JOBMEM_TO'), ''), 'infinity')::DATE;

-- One oversized file would fail the whole read. A file's name has its run's start, and its mtime is
-- the run's end or the time of a copy, so most files of other days are not read. An mtime from before
-- the start says nothing. A name that is not UTF-8 would fail the read too, and one with a backslash
-- could name another owner. The reader takes names as patterns, and ids such as 7[1] are none.
SET VARIABLE dump_files = (
    WITH files AS (
        SELECT regexp_replace(filename, '[[*?]', '[\0]', 'g') AS pattern,
            epoch_ms(epoch_ms(last_modified)) AS modified, try(epoch_ms(
            regexp_extract(filename, '\.(\d{12,})\.json$', 1)::BIGINT)) AS started
        FROM read_blob('[0-9]*/*/*.json')
        WHERE size < 32000000 AND regexp_full_match(filename, '[^\\]*'))
    SELECT coalesce(
        list(pattern) FILTER (started IS NULL OR started::DATE <= getvariable('last_day') AND (
            modified < started OR (modified + INTERVAL 1 MINUTE)::DATE >= getvariable('first_day'))),
        -- The reader refuses an empty list.
        [coalesce(min(pattern), error('there is no dump here; run this in dump_dir'))])
    FROM files);

CREATE OR REPLACE TABLE runs AS
WITH dumps AS (
    SELECT filename, from_json(json, '{
        "schema": "BIGINT", "cluster": "VARCHAR", "scheduler": "VARCHAR", "job_id": "VARCHAR",
        "host": "VARCHAR", "name": "VARCHAR", "restart_count": "BIGINT", "exit_code": "BIGINT",
        "start_ms": "BIGINT", "end_ms": "BIGINT", "requested_bytes": "BIGINT",
        "limit_bytes": "BIGINT", "peak_needed_bytes": "BIGINT", "mean_needed_bytes": "BIGINT",
        "suggested_request_bytes": "BIGINT", "verdict": "VARCHAR", "sizing": "VARCHAR",
        "account": "VARCHAR", "partition": "VARCHAR", "comment": "VARCHAR",
        "outcome": "VARCHAR", "stall_ms": "BIGINT", "array_job_id": "VARCHAR",
        "oom_kill_count": "BIGINT", "oom_kills": [{"time_ms": "BIGINT"}]}') AS dump
    FROM read_ndjson_objects(getvariable('dump_files'), filename = true, ignore_errors = true,
        maximum_object_size = 32000000)
), users AS (
    -- The host's accounts, unless JOBMEM_PASSWD names a file with the output of getent passwd.
    SELECT try_cast(split_part(line, ':', 3) AS BIGINT) AS id, min(split_part(line, ':', 1)) AS name
    FROM (SELECT unnest(split(content, chr(10))) AS line
        FROM read_text(coalesce(nullif(getenv('JOBMEM_PASSWD'), ''), '/etc/passwd')))
    GROUP BY id
)
SELECT try_cast(parse_path(filename)[-3] AS BIGINT) AS uid,
    coalesce(plain(users.name), uid::VARCHAR) AS user, plain(filename) AS file,
    plain(dump.account) AS account, plain(dump.partition) AS partition,
    plain(dump.comment) AS comment,
    plain(dump.cluster) AS cluster, plain(dump.scheduler) AS scheduler,
    plain(dump.job_id) AS job_id, plain(dump.host) AS host, plain(dump.name) AS name,
    plain(dump.array_job_id) AS array_job_id, dump.restart_count, dump.exit_code,
    -- A dump from before outcomes were kept has only its status, where 0 proves nothing.
    coalesce(plain(dump.outcome), if(dump.exit_code > 0, 'failed', 'unknown')) AS outcome,
    try(epoch_ms(dump.start_ms)) AS start_time, try(epoch_ms(dump.end_ms)) AS end_time,
    (dump.end_ms::DOUBLE - dump.start_ms) / 3600000 AS hours,
    dump.requested_bytes, dump.limit_bytes, dump.peak_needed_bytes, dump.mean_needed_bytes,
    dump.suggested_request_bytes, plain(dump.verdict) AS verdict, plain(dump.sizing) AS sizing,
    dump.stall_ms, dump.oom_kill_count, try(epoch_ms(dump.oom_kills[1].time_ms)) AS first_kill_time
FROM dumps LEFT JOIN users ON users.id = try_cast(parse_path(filename)[-3] AS BIGINT)
WHERE dump.schema = 1 AND dump.job_id IS NOT NULL
    AND coalesce(end_time::DATE BETWEEN getvariable('first_day') AND getvariable('last_day'),
        isinf(getvariable('first_day')) AND isinf(getvariable('last_day')));
