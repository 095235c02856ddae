# shellcheck shell=bash disable=SC2154
# Work with little or nothing to gain, which must not lose.

floor=0.98
deleted_rows=$((scale * 500))
first_deleted=$((scale * 5000))

# scan_query FIRST
scan_query() {
	echo "SELECT id, price FROM items WHERE id >= $1 ORDER BY id LIMIT 1"
}

# scan_after_delete SIDE: the scan passes rows that nobody has yet seen to be dead.
scan_after_delete() {
	ask main "$(switch_to off)" \
		"DELETE FROM items WHERE id >= $first_deleted AND id < $first_deleted + $deleted_rows;" \
		"$(switch_to "$1")"
	time_statement main "$(scan_query "$first_deleted")"
	first_deleted=$((first_deleted + deleted_rows))
}

install_bench_build
use_data items
detail=true measure_script 'LIMIT 1 of a range' "$workloads/items/limit_one.sql" 2 "$floor"
measure_script 'One row by its key' "$workloads/items/one_row.sql" 2 1.05
measure_script 'Update one row and read it, fsync off' "$workloads/items/update_one.sql" 2 "$floor"

# These rounds use up the table, so there can be no more of them.
work="First scan past $deleted_rows deleted rows"
if wanted "$work"; then
	open_data
	open_session main
	pin_session main
	alternate deleted "$(sized 55 5)" scan_after_delete on off control
	close_session main
	check_query "$work" "$(scan_query $((first_deleted - deleted_rows)))"
	compare_checked "$work" deleted "$floor"
fi

use_data counters
detail=true measure_script 'Pages under constant update, fsync off' "$workloads/counters/write_and_read.sql" 2 "$floor"

use_data partitions
detail=true measure_script "One row from one of $((scale * 200)) partitions" "$workloads/partitions/one.sql" 2 "$floor"

# Too slow a statement for measure_script.
work="Ten rows from all of $((scale * 200)) partitions"
wanted "$work" || return 0
open_data
query=$(<"$workloads/partitions/all.sql")
check_query "$work" "$query"
open_session main
pin_session main
ask main "PREPARE merged AS $query"
query='EXECUTE merged'
until_clear 'merged main '{on,off} "$floor" alternate merged "$(run_length 15)" time_query 'main '{on,off,control}
detail=true compare_checked "$work" 'merged main' "$floor"
