# shellcheck shell=bash disable=SC2154
# The pool's work beside thousands of idle sessions, and after they have left, against a server
# that never had any.  Lookups into a table far larger than the pool are a forced nested loop.

rounds=$(sized 11 3)
crowd=$(sized 2000 200)
pages=$(sized 10000 2000)

declare -A work_name=(
	[join]='50,000 lookups into a table far larger than the pool'
	[evict]="$pages page reads that each evict"
	[drop]="$pages pages loaded and dropped one by one"
	[view]='buffers.summary, 1,000 times'
)
declare -A work_query=(
	[join]=$(join_query cold)
	[evict]="SELECT count(buffers.read('cold_items', n % 3000)) FROM generate_series(1, $pages) n"
	[drop]="SELECT count(buffers.prewarm('hot_page') + buffers.drop_relation('hot_page'))
		FROM generate_series(1, $pages)"
	[view]="CALL bench.for_each(1000, 'SELECT used FROM buffers.summary')"
)

# run_work WORK CLUSTER
run_work() {
	time_statement "$2" "${work_query[$1]}"
}

# compare_clusters SITUATION
compare_clusters() {
	local work

	for work in join evict drop view; do
		alternate "$1" "$rounds" run_work "$work crowded" "$work quiet"
		compare "${work_name[$work]}, $1, against none" "$1 $work crowded" "$1 $work quiet" 0.909
	done
}

# await_sleepers COUNT: until that many of pgbench's sessions have had their turn.
await_sleepers() {
	local deadline=$((SECONDS + 120))

	until (($(sql "SELECT count(*) FROM pg_stat_activity
		WHERE application_name = 'pgbench' AND state = 'idle' AND query ~ 'hot_page'") == $1)); do
		((SECONDS < deadline)) || die "there are not $1 idle sessions"
		sleep 0.2
	done
}

if ! ulimit -Sn $((crowd + 100)) 2>/dev/null || ! machine_holds $((3 * crowd)); then
	report_skipped "$crowd idle sessions" 'not enough memory or file descriptors'
	return 0
fi

install_bench_build
for cluster in quiet crowded; do
	start_bench_cluster "$cluster" shared_buffers=256MB "buffers.size=$(sized 4MB 1MB)" \
		max_connections=$((crowd + 20)) "${nested_loops[@]}"
	create_join cold 700000 50000 n
	create_hot_page
	check_join cold
	open_session "$cluster"
done

say "Opening $crowd sessions"
printf '%s\n' "SELECT length(buffers.read('hot_page', 0)) FROM generate_series(1, 2);" \
	'\sleep 600 s' >"$scratch/sleeper"
pgbench --no-vacuum --client="$crowd" --transactions=1 --file="$scratch/sleeper" >/dev/null &
sleepers=$!
trap 'kill "$sleepers" 2>/dev/null || true' EXIT
await_sleepers "$crowd"
compare_clusters "with $crowd idle sessions"

kill "$sleepers"
trap - EXIT
await_sleepers 0
compare_clusters "after $crowd sessions"
