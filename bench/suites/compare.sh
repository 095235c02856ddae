# shellcheck shell=bash disable=SC2154,SC2034
# Whether buffers.compare() agrees with a client's own timing, and what buffers.gains would need
# to measure without being asked: query IDs.

# measure_agreement WORK QUERY: the two take turns, since the machine's speed drifts.
measure_agreement() {
	local name=${1//,/} query=$2 ours theirs

	wanted "$1" || return 0
	check_query "$1" "$query"
	open_session main
	alternate "$name" "$(run_length 8)" speedup_by function client
	close_session main
	ours=$(median_of "$name function")
	theirs=$(median_of "$name client")
	report "$1: speedup by buffers.compare()" "$ours" times
	report "$1: speedup as its client timed it" "$theirs" times
	detail=true report "$1: difference of the two" "$(calculate %g "100 * sqrt(($ours / $theirs - 1) ^ 2)")" % '<= 10'
}

# speedup_by function|client: for alternate, of $query.
speedup_by() {
	local side
	local -A seconds=([on]=0 [off]=0)

	if [[ $1 == function ]]; then
		ask main "$(switch_to on)" "SELECT speedup FROM buffers.compare(\$\$$query\$\$, 4);"
		return
	fi
	for side in on off off on on off off on; do
		time_query main $side
		seconds[$side]+=" + $answer"
	done
	answer=$(calculate %g "(${seconds[off]}) / (${seconds[on]})")
}

install_bench_build
start_default_cluster compare shared_buffers=1GB
load_pgbench "$scale"
warm_tables

measure_agreement 'A range of 100,000 rows' 'SELECT sum(abalance) FROM pgbench_accounts WHERE aid <= 100000'
detail=true measure_agreement 'A filter over a whole table, in parallel' 'SELECT count(*) FROM pgbench_accounts WHERE abalance > 0'

work="Cost of query IDs in pgbench's select-only test, not prepared"
wanted "$work" || return 0

# Here "on" has query IDs, and every side is served.
switch_to() {
	echo "SET compute_query_id = ${1/control/off};"
}

pgbench --show-script=select-only 2>&1 | sed '1d; /^$/d' >"$scratch/select_only.sql"
switching_script "$scratch/select_only.sql" >"$scratch/switching.sql"
run_clients ids "$(run_length 15)" pgbench_client read_pgbench_log --protocol=simple --file="$scratch/switching.sql"
detail=true compare "$work: median time with them, against without" 'ids on' 'ids off' '' s 'ids control'
report "$work" "$(calculate %g "100 * ($(median_ratio 'ids off' 'ids on') - 1)")" %
