# shellcheck shell=bash disable=SC2154
# Which planner settings suit served scans: the reports under each, against the defaults.  The same
# comparison on the stock code shows how much of a difference is owed to serving.

settings=('' random_page_cost=1.1 'random_page_cost=1.1 max_parallel_workers_per_gather=0')
wanted 'Reports, by planner settings' || return 0

install_bench_build
use_data reports
open_data
read_reports

turns=()
for number in "${!settings[@]}"; do
	read -ra options <<<"${settings[number]}"
	PGOPTIONS=${options[*]/#/-c } open_session "s$number"
	turns+=("s$number "{on,off})
done
alternate_reports "$(run_length 3)" "${turns[@]}"

for number in "${!settings[@]}"; do
	((number > 0)) || continue
	title=${settings[number]// /, }
	title=${title//=/ = }
	compare "Reports, served: $title, against the defaults" "mean s$number on" 'mean s0 on'
	compare "Reports, stock: $title, against the defaults" "mean s$number off" 'mean s0 off'
	for report in "${!report_titles[@]}"; do
		detail=true compare "${report_titles[report]}, served: $title" "$report s$number on" "$report s0 on"
	done
done
