# shellcheck shell=bash disable=SC2154
# Which planner settings suit served scans: the reports under each, against the defaults.  The same
# comparison on the stock code shows how much of a difference is owed to serving.

cheap='-c random_page_cost=1.1'
wanted 'Reports, by planner settings' || return 0

# compare_settings TITLE SESSION
compare_settings() {
	local report

	for report in "${!report_titles[@]}"; do
		detail=true compare "$1, served: ${report_titles[report]}" "$report $2 on" "$report default on"
	done
	compare "$1, served: reports, geometric mean" "mean $2 on" 'mean default on'
	compare "$1, stock code: reports, geometric mean" "mean $2 off" 'mean default off'
}

install_bench_build
use_data reports
open_data
read_reports
for report in "${!report_titles[@]}"; do
	PGOPTIONS=$cheap check_query "random_page_cost = 1.1: ${report_titles[report]}" "${report_queries[report]}"
done

open_session default
PGOPTIONS=$cheap open_session cheap
PGOPTIONS="$cheap -c max_parallel_workers_per_gather=0" open_session serial
alternate_reports "$(run_length 3)" {default,cheap,serial}' '{on,off}

compare_settings 'random_page_cost = 1.1' cheap
detail=true compare_settings 'The same with no parallel workers' serial
