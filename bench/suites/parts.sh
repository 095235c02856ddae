# shellcheck shell=bash disable=SC2154
# What each part gives: all of them, against all but that one.  Only the benchmark's build has the
# setting buffers.parts.

all=31
parts=([1]=copies [2]='located pages' [4]=prefetch [8]='inlined comparisons' [16]='own nested loop')

sides=(off "$all" 0)
for bit in "${!parts[@]}"; do sides+=($((all - bit))); done

# The control: the same mask, spelled so that it makes a series of its own.
sides+=("+$all")

# measure_parts WORK NAME
measure_parts() {
	local script=$workloads/items/$2.sql bit mask

	say "$1"
	for mask in "${sides[@]:2}"; do
		sql "ALTER DATABASE postgres SET buffers.parts = $mask"
		check_script_answers "$1, buffers.parts = $mask" "$script"
	done
	check_script "$1" "$script"
	expect_served "$1"

	switch_pgbench "$2" "$(sized 9 1)" "$script"
	compare "$1: against lookups off" "$2 $all" "$2 off"
	compare "$1: against none of the parts" "$2 $all" "$2 0"
	for bit in "${!parts[@]}"; do
		compare "$1: against no ${parts[bit]}" "$2 $all" "$2 $((all - bit))"
	done
	compare "$1: control" "$2 $all" "$2 +$all"
}

install_bench_build
start_default_cluster main shared_buffers=1GB
[[ $(sql 'SHOW buffers.parts') == "$all" ]] || die "buffers.parts does not default to $all"
load_workload items
measure_parts '1,000 rows in index order' ordered
measure_parts '1,000 rows in any order' bitmap
measure_parts 'Join of 200 rows to the large table' join
measure_parts '1,000 subqueries into 1,000 rows' subquery
