# shellcheck shell=bash disable=SC2154
# B-tree scans beyond the plain kind: SERIALIZABLE, tables without WAL, parallel plans, and cold leaves.

ordered=$workloads/records/ordered.sql
serializable='-c default_transaction_isolation=serializable'

# measure_ordered WORK [FLOOR]
measure_ordered() {
	plan='^Index Scan$' measure_script "500 rows in index order, $1" "$ordered" 1 "${2:-}"
}

# measure_isolation STATE: a read-only transaction with no writer beside it has a safe snapshot.
measure_isolation() {
	detail=true measure_ordered "READ COMMITTED, $1"
	detail=true PGOPTIONS="$serializable -c default_transaction_read_only=on" measure_ordered "safe snapshot, $1" 2
	PGOPTIONS=$serializable measure_ordered "SERIALIZABLE, $1" 1.3
}

install_bench_build
use_data records
detail=true measure_isolation 'not vacuumed'
change_data VACUUM
measure_isolation vacuumed

# It hides the permanent table of that name.
PGOPTIONS='-c temp_buffers=64MB' prologue="
	CREATE TEMP TABLE records AS SELECT * FROM records WHERE id <= 100000;
	CREATE INDEX ON records (rank); ANALYZE records;" measure_ordered 'temporary table of 100,000 rows'

detail=true plan='Parallel Index Scan' measure_query 'Parallel index scan of a third of the table' \
	"SELECT count(*), sum(amount) FROM records WHERE id <= $((scale * 50000))" 7
plan='Parallel Index Only Scan' measure_query 'Parallel index-only scan of half of the table' \
	'SELECT count(*) FROM records WHERE rank < 500000000' 7
detail=true plan='Parallel Bitmap Heap Scan' measure_query 'Parallel bitmap scan of 12% of the table' \
	'SELECT count(*), sum(amount) FROM records WHERE rank < 120000000' 7

plan='^Index Only Scan$' measure_cold_query 'Index-only range of 50,000 rows from disk, scattered leaves' \
	'SELECT count(*) FROM (SELECT FROM records WHERE rank >= :round % 20 * 40000000 ORDER BY rank LIMIT 50000) page' 9 1.5
detail=true plan='^Index Only Scan$' measure_cold_query 'Index-only range of 50,000 rows from disk, leaves in file order' \
	'SELECT count(*) FROM (SELECT FROM records WHERE id >= :round % 20 * 60000 ORDER BY id LIMIT 50000) page' 5

use_data records
change_data 'ALTER TABLE records DROP CONSTRAINT records_pkey' 'ALTER TABLE records SET UNLOGGED' \
	"SELECT pg_prewarm('records'), pg_prewarm('records_rank_idx')" 'SELECT count(note) FROM records'
detail=true measure_ordered 'unlogged, not vacuumed' 2
change_data VACUUM
detail=true measure_ordered 'unlogged, vacuumed' 2
