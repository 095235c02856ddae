# shellcheck shell=bash disable=SC2154,SC2034
# A shop's reports, with whatever joins the planner chooses.

install_bench_build
use_data reports
read_reports

# The mean needs every report.
work='Reports, geometric mean'
if wanted "$work"; then wanted_rows=; fi

for number in "${!report_titles[@]}"; do
	detail=true measure_query "${report_titles[number]}" "${report_queries[number]}" 7
done

wanted "$work" || return 0
names=("${report_titles[@]//,/}")
for side in on off control; do add_geometric_mean "mean $side" "${names[@]/%/ main $side}"; done
compare_sides "$work" mean 1.6
