# shellcheck shell=bash disable=SC2154,SC2034
# Work on which batching could lose to the stock scan, in time or in memory.

floor=0.98

# memory_of SIDE: for alternate, the most megabytes by which $statements make a new backend grow.
memory_of() {
	answer=$(sql <<-SQL | tail --lines=1
		$(switch_to "$1")
		EXPLAIN SELECT * FROM readings;
		SELECT bench.process_mb('VmSize') AS before \\gset
		BEGIN;
		$statements;
		SELECT bench.process_mb('VmPeak') - :before;
	SQL
	)
}

# measure_memory WORK QUERY STATEMENTS: of statements that run the query in cursors.  A cursor has
# no parallel workers, whose memory would go uncounted, and is planned here to be read to its end.
measure_memory() {
	local name=${1//,/} statements=$3
	local -x PGOPTIONS='-c cursor_tuple_fraction=1 -c max_parallel_workers_per_gather=0'

	wanted "$1" || return 0
	open_data
	check_query "$1" "$2"
	first_round=1 alternate "$name" 1 memory_of on off
	compare "$1" "$name on" "$name off" 0.6666 MB '' "$(plan='Bitmap Heap Scan' remark_on_check 0.6666)"
}

install_bench_build
use_data dead
measure_script 'min() past 600,000 entries marked dead' "$workloads/dead/min.sql" 2 "$floor"
detail=true measure_script 'FOR UPDATE SKIP LOCKED past those entries' "$workloads/dead/queue.sql" 2 "$floor"

# It only writes, so it has no answer to check.  Each side's table gets about 4,000 updates.
work='UPDATE of the leaf that it scanned, fsync off'
if wanted "$work"; then
	open_data
	check_query "$work" 'SELECT min(due) FROM lease_0'
	switch_pgbench lease "$(run_length 2)" "$workloads/dead/lease.sql"
	detail=true compare_checked "$work" lease "$floor"
fi

# The pool is small, or its copies would spare us the reads.
use_data runs "shared_buffers=$(sized 16MB 2MB)" buffers.size=1MB
plan='Bitmap Heap Scan' measure_script "Bitmap scan of 100 consecutive pages in the kernel's cache" \
	"$workloads/runs/batch.sql" 2 "$floor"

use_data months
query='SELECT sum(value) FROM readings WHERE sensor < 20'
detail=true measure_memory 'Memory of bitmap scans over 12 partitions' "$query" "DECLARE total CURSOR FOR $query; FETCH total"
query='SELECT value FROM readings_1 WHERE sensor < 20'
measure_memory 'Memory of 500 cursors on bitmap scans' "$query" \
	"SELECT format('DECLARE c%1\$s CURSOR FOR $query; FETCH c%1\$s', n) FROM generate_series(1, 500) n \\gexec"$'\n'

# A fifth of all the readings, at 16 bytes each, would not fit.
work='Memory of one bitmap scan of 360,000 rows, work_mem = 4MB'
wanted "$work" || return 0
change_data 'CREATE TABLE year AS TABLE readings' 'CREATE INDEX ON year (sensor)' 'VACUUM ANALYZE year'
query='SELECT sum(value) FROM year WHERE sensor < 20'
detail=true measure_memory "$work, against stock" "$query" "DECLARE total CURSOR FOR $query; FETCH total"
report "$work" "$(median_of "${work//,/} against stock on")" MB '<= 4'
