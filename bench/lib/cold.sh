# shellcheck shell=bash disable=SC2154
# Timing a query whose pages are on disk only.  Part of bench.sh.

# evict_files FILE...: asks the kernel to forget these files, and no others.
evict_files() {
	local file

	sync "$@"
	for file; do dd if="$file" iflag=nocache count=0 status=none; done
}

# find_cold_files WORK: sets $cold_files to the files of the tables and indexes, and evicts them.  If
# they stay in memory, it reports the row as skipped, and fails.
find_cold_files() {
	need_packages util-linux-extra
	sql CHECKPOINT
	mapfile -t cold_files < <(sql "SELECT current_setting('data_directory') || '/' || pg_relation_filepath(oid)
		FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'pg_toast'::regnamespace)
			AND oid >= 16384 AND relkind IN ('r', 'i', 't') AND relname NOT LIKE 'wanted%'
			AND pg_relation_size(oid) > 8192")
	evict_files "${cold_files[@]}"
	[[ $(fincore --noheadings --raw --output=PAGES "${cold_files[@]}" | sort --unique) != 0 ]] || return 0
	report_skipped "$1" 'the files stay in memory; set TMPDIR to a folder on a disk'
	return 1
}

# time_cold_query SIDE: for alternate, on a restarted server with default settings.  Both sides of a
# round read the same rows.  Planning once beforehand keeps the catalogs out of the time.
time_cold_query() {
	local query=${cold_query//:round/$round}

	stop_cluster main
	start_default_cluster main
	open_session main
	ask main "$(switch_to "$1")" "EXPLAIN $query;"
	evict_files "${cold_files[@]}"
	time_statement main "$query"
	close_session main
}

# measure_cold_query WORK QUERY ROUNDS [FLOOR]: checks, times and reports a query, in which :round
# stands for the round's number.
measure_cold_query() {
	local name=${1//,/} cold_query=$2 cold_files

	wanted "$1" || return 0
	open_data
	find_cold_files "$1" || return 0
	check_query "$1" "${cold_query//:round/0}"
	first_round=1 until_clear "$name "{on,off} "${4:-}" alternate "$name" "$(run_length "$3")" time_cold_query on off
	compare "$1" "$name on" "$name off" "${4:-}" s '' "$(remark_on_check "${4:-}")"
}
