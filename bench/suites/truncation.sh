# shellcheck shell=bash disable=SC2154
# Truncation by VACUUM with buffers.fast_drop on and off, with a small and a large shared_buffers.

# The functions for alternate take a session, named by its size, and the side.

# empty_tables SESSION SIDE COUNT: each of so many tables gets one page, with a deleted row.
empty_tables() {
	ask "$1" "SET buffers.fast_drop = $2;" 'SELECT buffers.reset_stats();' \
		"CALL bench.for_each($3, 'INSERT INTO emptied_%1\$s VALUES (1); DELETE FROM emptied_%1\$s');"
}

# One VACUUM of $tables tables.  All must be truncated, and all of them that side's way.
vacuum_emptied() {
	local sample

	empty_tables "$1" "$2" "$tables"
	time_statement "$1" "VACUUM $(seq --format=emptied_%g --separator=, "$tables")"
	sample=$answer
	ask "$1" "SELECT sum(amount) FROM buffers.status
		WHERE CASE WHEN '$2' THEN item = 'fast drops' OR detail ~ 'no recent pass' ELSE detail ~ 'is off' END;"
	[[ $answer == "$tables" ]] || die "$answer truncations, not $tables, went as buffers.fast_drop = $2 says"
	answer=$sample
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
large=${sizes[-1]} batch_target=''
if ((large == 16384)); then batch_target=10; fi
for size in 128 "$large"; do
	start_bench_cluster "size-$size" "shared_buffers=${size}MB"
	sql "CALL bench.for_each(40, 'CREATE TABLE emptied_%s (n int)')"
	open_session "$size"
	check_fast_drop "$size"
done

vacuums 40 'VACUUM of 40 emptied tables' 11 128
vacuums 40 'VACUUM of 40 emptied tables' 7 "$large" "$batch_target"
vacuums 1 'VACUUM of one emptied table' 31 128
vacuums 1 'VACUUM of one emptied table' 31 "$large"
