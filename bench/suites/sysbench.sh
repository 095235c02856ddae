# shellcheck shell=bash disable=SC2154
# sysbench's own scripts and table, with its default options.

# measure_sysbench SCRIPT SECONDS FLOOR [NOTE]
measure_sysbench() {
	local work="sysbench $1${4:+, $4}"

	wanted "$work" || return 0
	open_data
	sysbench_command
	explain_client "${sysbench[@]}" --rand-seed=2 --events=5 --db-ps-mode=disable "$1" run
	check_answers "$work"
	explain_client "${sysbench[@]}" --rand-seed=3 --events=12 "$1" run
	record_plans "$work"
	until_clear "$1 "{on,off} "$3" switch_sysbench "$1" "$(run_length "$2")" "$1"
	compare_checked "$work" "$1" "$3"
}

install_bench_build
use_data sysbench
measure_sysbench select_random_ranges 2 4
measure_sysbench select_random_points 2 2
measure_sysbench oltp_read_only 3 1.05
measure_sysbench oltp_read_write 3 1.05 'fsync off'
