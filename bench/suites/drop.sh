# shellcheck shell=bash disable=SC2154
# DROP and TRUNCATE with buffers.fast_drop on and off, with a small and a large shared_buffers.

# The functions for alternate take a session, named by its size, and the side.

truncate_small_table() {
	ask "$1" "SET buffers.fast_drop = $2;" 'INSERT INTO indexed VALUES (1);'
	time_statement "$1" 'TRUNCATE indexed'
}

# The mean of a long run.  Unlike the median of single drops, it has the waits for the cleaner's
# passes.  The server's drops are all alike, and so slow that fewer must do.
drop_many_in_turn() {
	local tables

	tables=$(sized 2000 10)
	if [[ $2 == off ]]; then tables=$(sized 30 10); fi
	ask "$1" "SET buffers.fast_drop = $2;" "CALL bench.for_each($tables, 'CREATE TABLE t_%s AS SELECT 1');"
	time_statement "$1" "CALL bench.for_each($tables, 'DROP TABLE t_%s')"
	answer=$(calculate %g "$answer / $tables")
}

drop_large_table() {
	ask "$1" "SET buffers.fast_drop = $2;" 'CREATE TABLE large (filler char(500)) WITH (fillfactor = 10);' \
		"INSERT INTO large SELECT '' FROM generate_series(1, 100 * 128);"
	time_statement "$1" 'DROP TABLE large'
}

# measure WORK FUNCTION ROUNDS SIZE [TARGET]
measure() {
	local work name="$2 $fsync${series:-}"

	work="$1, $(size_name "$4"), fsync $fsync"
	until_clear "$name $4 "{on,off} "${5:-}" alternate "$name" "$(sized "$3" 2)" "$2" "$4 "{on,off}
	compare "$work" "$name $4 "{on,off} "${5:-}"
}

install_bench_build
find_shared_buffers_sizes
large=${sizes[-1]} fsync=off target='' flatness=''
if ((large == 16384)); then target=7 flatness=0.77; fi
for size in 128 "$large"; do
	start_bench_cluster "size-$size" "shared_buffers=${size}MB"
	sql 'CREATE TABLE indexed (n int PRIMARY KEY)'
	open_session "$size"
	check_fast_drop "$size"
done

measure 'DROP of a small table' drop_small_table 101 128
measure 'DROP of a small table' drop_small_table 201 "$large" "$target"

# Unlike the gain over the server's scan, this does not depend on the processor's memory.  The
# floor allows 1.3 times the time at 128MB.
until_clear "flat $large on" 'flat 128 on' "$flatness" \
	alternate flat "$(sized 201 2)" drop_small_table "$large on" '128 on'
compare "DROP of a small table with buffers, at $(size_name "$large") against 128MB, fsync off" \
	"flat $large on" 'flat 128 on' "$flatness"

measure 'TRUNCATE of a small indexed table' truncate_small_table 51 "$large"
first_round=1 measure 'Each DROP in a long run of small tables' drop_many_in_turn 3 "$large"
measure 'DROP of a 100MB table' drop_large_table 5 "$large"

fsync=on
ask "$large" 'CHECKPOINT;' 'ALTER SYSTEM SET fsync = on;' 'SELECT pg_reload_conf();'
measure 'DROP of a small table' drop_small_table 31 "$large" "${target:+5}"

# As on a subscriber that has no worker slot to spare.
fsync=off series=' no cleaner'
ask "$large" 'ALTER SYSTEM RESET fsync;'
close_session "$large"
stop_cluster "size-$large"
start_bench_cluster "size-$large" "shared_buffers=${large}MB" max_worker_processes=0
open_session "$large"
measure 'Without the cleaner, DROP of a small table' drop_small_table 51 "$large"
detail=true first_round=1 measure 'Without the cleaner, each DROP in a long run' drop_many_in_turn 3 "$large"
