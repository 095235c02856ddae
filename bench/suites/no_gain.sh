# shellcheck shell=bash disable=SC2154
# Work with little or nothing to gain, which must not lose.

target=0.98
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

# merge_partitions SIDE
merge_partitions() {
	ask main "$(switch_to "$1")"
	time_statement main 'EXECUTE merged'
}

install_bench_build
start_default_cluster main shared_buffers=1GB
load_workload items
measure_script 'LIMIT 1 of a range' "$workloads/items/limit_one.sql" 8 "$target"
measure_script 'One row by its key' "$workloads/items/one_row.sql" 8 "$target"
measure_script 'Update one row and read it, fsync off' "$workloads/items/update_one.sql" 8 "$target"

work="First scan past $deleted_rows deleted rows"
say "$work"
open_session main
pin_session main
alternate deleted "$(sized 55 5)" scan_after_delete on off control
check_query "$work" "$(scan_query $((first_deleted - deleted_rows)))"
expect_served "$work"
compare_sides "$work" deleted "$target"

load_workload counters
measure_script 'Pages under constant update, fsync off' "$workloads/counters/write_and_read.sql" 8 "$target"

load_workload partitions
measure_script "One row from one of $((scale * 200)) partitions" "$workloads/partitions/one.sql" 8 "$target"

# Too slow a statement for rounds of a second.
work="Ten rows from all of $((scale * 200)) partitions"
say "$work"
query=$(<"$workloads/partitions/all.sql")
check_query "$work" "$query"
expect_served "$work"
ask main "PREPARE merged AS $query"
alternate merged "$(sized 61 5)" merge_partitions on off control
compare_sides "$work" merged "$target"
