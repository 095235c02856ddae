# shellcheck shell=bash disable=SC2154
# sysbench's own scripts and table, with its default options.

need_packages sysbench

# run_sysbench OPTION...
run_sysbench() {
	taskset --cpu-list "$core" sysbench --db-driver=pgsql --pgsql-host="$PGHOST" --pgsql-user="$PGUSER" \
		--pgsql-db="$PGDATABASE" --table-size=$((scale * 100000)) "$@"
}

# measure_sysbench SCRIPT ROUNDS TARGET [NOTE]
measure_sysbench() {
	local work="sysbench $1${4:+, $4}" rounds side switches=''

	say "$work"
	explained run_sysbench --rand-seed=2 --events=5 --db-ps-mode=disable "$1" run >"$scratch/explained"
	check_answers "$work" <"$scratch/explained"
	explained run_sysbench --rand-seed=3 --events=12 "$1" run | record_plans "$work"
	expect_served "$work"

	rounds=$(sized "$2" 1)
	for side in "${sides[@]}"; do switches+="$side $(switch_to "$side")"$'\n'; done
	SCRIPT=$1 SIDES=$switches CORE=$core TIMES=$scratch/times quietly run_sysbench --rand-seed=4 \
		--time=$((warm_up_seconds + rounds)) "$checkout/bench/lib/switching.lua" run
	add_medians "$1" "$rounds" <"$scratch/times"
	compare_sides "$work" "$1" "$3"
}

install_bench_build
start_default_cluster main shared_buffers=1GB
say 'Loading sysbench'
quietly run_sysbench --rand-seed=1 oltp_read_only prepare
sql 'VACUUM ANALYZE'
warm_tables

measure_sysbench select_random_ranges 7 1.8
measure_sysbench select_random_points 7 1.5
measure_sysbench oltp_read_only 15 1.05
measure_sysbench oltp_read_write 15 1.05 'fsync off'
