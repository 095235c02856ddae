# shellcheck shell=bash disable=SC2154
# Tables that are not in shared_buffers: in the kernel's cache, and on disk.

need_packages util-linux-extra
rows=2000

# cold_query FIRST
cold_query() {
	echo "SELECT count(*), sum(price)
		FROM (SELECT price FROM items WHERE rank >= $1 ORDER BY rank LIMIT $rows) page"
}

# Asks the kernel to forget the files of the table and its indexes, and no others.
evict_files() {
	local file

	sync "${files[@]}"
	for file in "${files[@]}"; do dd if="$file" iflag=nocache count=0 status=none; done
}

files_are_cached() {
	[[ $(fincore --noheadings --raw --output=PAGES "${files[@]}" | sort --unique) != 0 ]]
}

# cold_scan CONCURRENCY SIDE: on a new server.  Both sides of a round read the same rows.
# CONCURRENCY is a value for effective_io_concurrency, or "default" to give it none.
cold_scan() {
	local query settings=()

	if [[ $1 != default ]]; then settings=("effective_io_concurrency=$1"); fi
	query=$(cold_query $((1000 + round * 3 * rows)))
	stop_cluster main
	start_default_cluster main "${settings[@]}"
	open_session main
	ask main "$(switch_to "$2")" "EXPLAIN $query;"
	evict_files
	time_statement main "$query"
	close_session main
}

install_bench_build
start_default_cluster main shared_buffers=1GB
load_workload items
mapfile -t files < <(sql "SELECT '$PGDATA/' || pg_relation_filepath(name)
	FROM unnest('{items, items_pkey, items_rank_idx}'::regclass[]) name")
fifth=$(sql "SELECT pg_total_relation_size('items') / 5 / 1024")kB

stop_cluster main
start_default_cluster main "shared_buffers=$fifth"
measure_script 'Data five times shared_buffers, 1,000 rows in index order' "$workloads/items/ordered.sql" 7 1.0
measure_script 'Data five times shared_buffers, 1,000 rows in any order' "$workloads/items/bitmap.sql" 7 1.0
measure_script 'Data five times shared_buffers, one row' "$workloads/items/one_row.sql" 7 1.0

work='2,000 rows in index order from disk'
say "$work"
evict_files
if files_are_cached; then
	report_skipped "$work" 'the files stay in memory; set TMPDIR to a folder on a disk'
	return 0
fi
check_query "$work" "$(cold_query 1000)"
expect_served "$work"
alternate cold "$(sized 7 1)" cold_scan {default,1}' '{on,off,control}
compare_sides "$work, default settings" 'cold default' 2
compare_sides "$work, effective_io_concurrency set to 1" 'cold 1'
