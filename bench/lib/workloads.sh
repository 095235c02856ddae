# shellcheck shell=bash disable=SC2154,SC2034
# Work that several suites, or a suite and the demo, have in common.  Part of bench.sh.

workloads=$checkout/bench/workloads

# load_pgbench SCALE
load_pgbench() {
	quietly pgbench --initialize --quiet --scale="$1"
	sql VACUUM CHECKPOINT
}

# The requests of the web application, each with its percentage.
web_requests=(forum@25 older@10 post@30 profile@10 inbox@15 reply@10)

# A run is shorter than autovacuum's usual nap.
web_settings=(autovacuum=on autovacuum_naptime=5s)

# switch_web NAME SECONDS: switch_pgbench for that mix, with rounds long enough to hold each request.
switch_web() {
	local scripts=("${web_requests[@]/@/.sql@}")

	round_seconds=0.5 switch_pgbench "$1" "$2" "${scripts[@]/#/$workloads/web/}"
}

# read_reports: sets $report_titles and $report_queries.
read_reports() {
	local file

	report_titles=() report_queries=()
	for file in "$workloads"/reports/*.sql; do
		[[ $file != */schema.sql ]] || continue
		report_titles+=("$(sed -n '1s/^-- //p' "$file")")
		report_queries+=("$(sed '1d; s/;$//' "$file")")
	done
}

# alternate_reports ROUNDS SIDE...: times each report, with sides as time_query takes them.  The
# series are "NUMBER SIDE", and "mean SIDE" for the geometric mean.
alternate_reports() {
	local number query side parts

	for number in "${!report_queries[@]}"; do
		query=${report_queries[number]}
		for side in "${@:2}"; do
			if [[ $side == *' on' ]]; then warm_query "${side% *}"; fi
		done
		first_round=1 alternate "$number" "$1" time_query "${@:2}"
	done
	for side in "${@:2}"; do
		parts=("${!report_queries[@]}")
		add_geometric_mean "mean $side" "${parts[@]/%/ $side}"
	done
}

# sysbench_command: sets $sysbench to the command for the current cluster, with its table at $scale.
sysbench_command() {
	sysbench=(sysbench --db-driver=pgsql "--pgsql-host=$PGHOST" "--pgsql-user=$PGUSER"
		"--pgsql-db=$PGDATABASE" "--table-size=$((scale * 100000))")
}

# drop_small_table SESSION SIDE: for alternate, with buffers.fast_drop set to SIDE.
drop_small_table() {
	ask "$1" "SET buffers.fast_drop = $2;" 'CREATE TABLE small (n int);' 'INSERT INTO small VALUES (1);'
	time_statement "$1" 'DROP TABLE small'
}

# check_fast_drop SESSION: the setting must decide which way a small table goes.
check_fast_drop() {
	ask "$1" 'SELECT buffers.reset_stats();'
	drop_small_table "$1" on
	drop_small_table "$1" off
	ask "$1" 'SELECT fast_drops, full_scan_drops FROM buffers.stats;'
	[[ $answer == 1,1 ]] ||
		die "buffers.fast_drop does not decide how a table is dropped"
}

# Sets $sizes to the megabytes of shared_buffers to try, and reports those left out.
find_shared_buffers_sizes() {
	local size

	sizes=(128)
	for size in 1024 $(sized '4096 16384' ''); do
		if machine_holds "$size"; then
			sizes+=("$size")
		else
			report_skipped "shared_buffers = $(size_name "$size")" 'not enough memory'
		fi
	done
}
