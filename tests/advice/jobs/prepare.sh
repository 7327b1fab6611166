# Makes the workloads' data, once for each boot. With an argument, also that of the real programs.
# shellcheck shell=bash
set -euo pipefail

if [[ ! -f plain.done ]]; then
    perl -e 'srand 1; printf "%08x%s\n", rand 2**32, "x" x 9991 for 1 .. 6000' >lines.txt
    rm -f table.db
    sqlite3 table.db 'PRAGMA journal_mode = off; CREATE TABLE rows (id INTEGER PRIMARY KEY, body);
        INSERT INTO rows SELECT value, zeroblob(3900) FROM generate_series(1, 20000)' >/dev/null
    printf 'SELECT sum(length(body)) FROM rows;\n.system sleep 1\n' >scan.sql
    touch plain.done
fi
if [[ ${1:-} && ! -f programs.done ]]; then
    cp table.db shared.db
    cp table.db model.bin
    cp table.db reference.bin
    python3 generate.py
    bwa index genome.fa 2>/dev/null
    java -XX:TieredStopAtLevel=1 -m jdk.compiler/com.sun.tools.javac.Main Churn.java
    touch programs.done
fi
