# shellcheck shell=bash disable=SC2154
# The data sets.  Part of bench.sh.
#
# Each is loaded once in a run, into a cluster that is then stopped.  Suites work on copies of it,
# so none sees another's writes.  A copy is made only when a row needs it, which lets
# bench/run --rows pass over the rest.

# load_workload NAME: its tables at $scale, in the current cluster.
load_workload() {
	say "Loading $1"
	if [[ $1 == sysbench ]]; then
		need_packages sysbench
		sysbench_command
		quietly "${sysbench[@]}" --rand-seed=1 oltp_read_only prepare
		sql 'VACUUM ANALYZE'
	else
		sql "\\set scale $scale" "\\i '$workloads/$1/schema.sql'" >/dev/null
	fi
	warm_tables
}

# warm_tables: reads all tables and indexes into shared_buffers, as far as they fit.
warm_tables() {
	sql 'CREATE EXTENSION IF NOT EXISTS pg_prewarm' "SELECT pg_prewarm(oid) FROM pg_class
		WHERE relnamespace IN ('public'::regnamespace, 'pg_toast'::regnamespace) AND relkind IN ('r', 'i', 't')" >/dev/null
}

# start_copy CLUSTER DATA [SETTING=VALUE...]: starts and uses a new copy of a data set, with 1GB of
# shared_buffers unless a setting says otherwise.  The library is preloaded, but the extension is
# not created, so that the copy suits any release.
start_copy() {
	local original=lasting/$2

	if [[ ! -e $run_dir/$original.loaded ]]; then
		remove_cluster "$original"
		start_default_cluster "$original" shared_buffers=1GB maintenance_work_mem=256MB wal_recycle=off \
			wal_init_zero=off
		load_workload "$2"
		sql 'DROP EXTENSION buffers'
		stop_cluster "$original"
		touch "$run_dir/$original.loaded"
	fi
	remove_cluster "$1"
	cp --archive "$run_dir"/{"$original","$1"}
	start_default_cluster "$1" shared_buffers=1GB "${@:3}"
	warm_tables
}

# use_data DATA [SETTING=VALUE...]: the rows that follow run on a new copy, in the cluster "main".
use_data() {
	data_to_open=("$@")
	data_changes=()
}

# change_data STATEMENT...: runs them before the next row on that copy.
change_data() {
	data_changes+=("$@")
}

# open_data: does what use_data and change_data have put off.
open_data() {
	if ((${#data_to_open[@]} > 0)); then
		start_copy main "${data_to_open[@]}"
		sql 'CREATE EXTENSION buffers'
	fi
	if ((${#data_changes[@]} > 0)); then sql "${data_changes[@]}" >/dev/null; fi
	data_to_open=() data_changes=()
}

data_to_open=() data_changes=()
