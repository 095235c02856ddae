# shellcheck shell=bash disable=SC2154
# Truncation by VACUUM with buffers.fast_drop on and off, with a small and a large shared_buffers.

# The functions for alternate take a session, named by its size, and the side.

# empty_tables SESSION SIDE COUNT: each of so many tables gets one page, with a deleted row.
empty_tables() {
	ask "$1" "SET buffers.fast_drop = $2;" 'SELECT buffers.reset_stats();' \
		"CALL bench.for_each($3, 'INSERT INTO emptied_%1\$s VALUES (1); DELETE FROM emptied_%1\$s');"
}

# expect_truncations SESSION SIDE COUNT: there were so many, and all went that side's way.
expect_truncations() {
	local expected=0,$3 sample=$answer

	if [[ $2 == on ]]; then expected=$3,0; fi
	ask "$1" 'SELECT fast_drops, full_scan_drops FROM buffers.stats;'
	[[ $answer == "$expected" ]] || die "fast and scanning truncations were $answer, not $expected"
	answer=$sample
}

# One VACUUM of $tables tables.
vacuum_emptied() {
	empty_tables "$1" "$2" "$tables"
	time_statement "$1" "VACUUM $(seq --format=emptied_%g --separator=, "$tables")"
	expect_truncations "$1" "$2" "$tables"
}

# For how long another session sees the exclusive lock in pg_locks, during the VACUUM of one table.
time_under_lock() {
	local watcher

	empty_tables "$1" "$2" 1
	ask "$1" 'SELECT pg_advisory_lock(1);'
	use_cluster "size-$1"
	sql "SELECT time_locked('emptied_1')" >"$scratch/locked" &
	watcher=$!
	while ask "$1" "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory';" && ((answer < 2)); do
		sleep 0.005
	done
	ask "$1" 'VACUUM emptied_1;' 'SELECT pg_advisory_unlock(1);'
	wait "$watcher"
	answer=$(<"$scratch/locked")
	expect_truncations "$1" "$2" 1

	# The watcher was not on a processor at the time.
	if [[ $answer == 0 ]]; then time_under_lock "$@"; fi
}

# vacuums COUNT WORK ROUNDS SIZE [TARGET]
vacuums() {
	local tables=$1 work

	work="$2, $(size_name "$4"), fsync off"
	until_clear "vacuum-$1 $4 "{on,off} "${5:-}" \
		alternate "vacuum-$1" "$(sized "$3" 2)" vacuum_emptied "$4 "{on,off}
	compare "$work" "vacuum-$1 $4 "{on,off} "${5:-}"
}

install_bench_build
find_shared_buffers_sizes
large=${sizes[-1]} batch_target='' lock_target=''
if ((large == 16384)); then batch_target=8 lock_target=0.5; fi
for size in 128 "$large"; do
	start_bench_cluster "size-$size" "shared_buffers=${size}MB"
	sql <<'SQL'
CALL bench.for_each(40, 'CREATE TABLE emptied_%s (n int)');

-- Takes advisory lock 2 to show that it is watching, and ends when lock 1 is released.
CREATE FUNCTION time_locked(watched regclass) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	total interval = '0';
	began timestamptz;
	locked bool;
	wanted bool = true;
BEGIN
	PERFORM pg_advisory_lock(2);
	WHILE wanted LOOP
		began = clock_timestamp();
		SELECT bool_or(relation = watched AND mode = 'AccessExclusiveLock'),
			bool_or(locktype = 'advisory' AND objid = 1)
		INTO locked, wanted FROM pg_locks;
		IF locked THEN total = total + (clock_timestamp() - began); END IF;
	END LOOP;
	PERFORM pg_advisory_unlock(2);
	RETURN extract(epoch FROM total);
END $$;
SQL
	open_session "$size"
	check_fast_drop "$size"
done

vacuums 40 'VACUUM of 40 emptied tables' 11 128
vacuums 40 'VACUUM of 40 emptied tables' 7 "$large" "$batch_target"
vacuums 1 'VACUUM of one emptied table' 31 128
vacuums 1 'VACUUM of one emptied table' 31 "$large"

alternate lock "$(sized 21 2)" time_under_lock '128 on' "$large on" "$large off"
compare "Time under VACUUM's exclusive lock, $(size_name "$large"), fsync off" "lock $large on" "lock $large off"
compare "Time under VACUUM's exclusive lock with buffers, at $(size_name "$large") against 128MB" \
	"lock $large on" 'lock 128 on' "$lock_target"
