# shellcheck shell=bash disable=SC2154
# A shop's reports, with whatever joins the planner chooses.  Parallel plans need every core, so
# nothing is pinned.

# run_report SIDE
run_report() {
	ask main "$(switch_to "$1")"
	time_statement main "$query"
}

install_bench_build
start_default_cluster main shared_buffers=1GB
load_workload reports
open_session main

served_in_all=0
for file in "$workloads"/reports/*.sql; do
	name=$(basename "$file" .sql)
	[[ $name != schema ]] || continue
	title=$(sed -n '1s/^-- //p' "$file")
	query=$(sed '1d; s/;$//' "$file")

	check_query "$title" "$query"
	served_in_all=$((served_in_all + served))
	alternate "$name" "$(sized 15 2)" run_report on off control
	compare_sides "$title" "$name"
done
((served_in_all > 0)) || report_failed Reports 'no scan was served'

means=$(awk -F '[ ,]' 'NR > 1 { logs[$2 "," $3] += log($4); count[$2 "," $3]++ }
	END { for (turn in logs) print "mean " turn "," exp(logs[turn] / count[turn]) }' "$samples")
echo "$means" >>"$samples"
compare_sides 'Reports, geometric mean' mean 1.2
