-- The view `runs`, as dumps.sql makes it, over the files of roll-up in the current directory.
-- JOBMEM_FROM and JOBMEM_TO choose the days as they do there.
SET VARIABLE first_day = coalesce(nullif(getenv('JOBMEM_FROM'), ''), '-infinity')::DATE;
SET VARIABLE last_day = coalesce(nullif(getenv('JOBMEM_TO'), ''), 'infinity')::DATE;
CREATE OR REPLACE MACRO gib(bytes) AS round(bytes / 1024 ^ 3, 2);

CREATE OR REPLACE TEMPORARY VIEW runs AS
FROM read_parquet('[0-9]*.parquet', union_by_name = true)
WHERE end_time::DATE BETWEEN getvariable('first_day') AND getvariable('last_day');
