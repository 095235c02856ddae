# shellcheck shell=bash disable=SC2154,SC2034
# Filters that could be slower on the page than in the node, each at one size and at ten times it.

floor=0.98

# measure_wide WIDTH CONDITIONS TIMES: the conditions are on the last five columns, and 95% of the
# rows pass them all.
measure_wide() {
	local filter=true n

	for ((n = 1; n < $2; n++)); do filter+=" AND c$(($1 - n % 5)) < $((1000 + n))"; done
	measure_query "$2 conditions that most rows pass, on the last of $1 columns, $((scale * $3 * 46000 / $1)) rows" \
		"SELECT sum(c$1) FROM wide$1_$3 WHERE $filter AND c$1 >= 50" 7 "$floor"
}

# measure_list COLUMN TYPE TIMES
measure_list() {
	measure_query "A list of 16 constants of type $2, $((scale * $3 * 2000)) rows" \
		"SELECT count(*) FROM codes_$3 WHERE $1 IN ($(seq --separator=, --format="'%g'" 16))" 7 "$floor"
}

# array_memory SIDE: for alternate, the megabytes by which $query makes a new backend grow.
array_memory() {
	answer=$(sql "$(switch_to "$1")" "SELECT bench.process_mb('VmSize') AS before" "$query" \
		"SELECT bench.process_mb('VmPeak')" | awk 'NR == 1 { before = $1 } END { print $1 - before }')
}

# measure_memory TIMES: without parallel workers, whose memory would go uncounted.  A served scan has
# a few kB of its own, so the floor is that of the other rows on memory.
measure_memory() {
	local work="Memory for an array of $(($1 * 100000)) over $((scale * 50)) partitions"
	local query="SELECT count(*) FROM parts WHERE k > 19 AND v = ANY (ARRAY(SELECT generate_series(1, $1 * 100000)))"
	local -x PGOPTIONS='-c max_parallel_workers_per_gather=0 -c jit=off'

	wanted "$work" || return 0
	open_data
	first_round=1 alternate "$work" 1 array_memory on off
	compare "$work" "$work on" "$work off" 0.6666 MB
}

# time_cancel SIDE: for alternate, the seconds until a timeout of 0.2 s has ended $query.
time_cancel() {
	ask main "$(switch_to "$1")" 'SET statement_timeout = 200;'
	time_statement main "DO \$\$ BEGIN PERFORM ($query); RAISE 'not canceled';
		EXCEPTION WHEN query_canceled THEN NULL; END \$\$"
}

# measure_cancel TIMES
measure_cancel() {
	local work="A timeout of 0.2 s inside a list of $1 million texts"
	local query="SELECT count(*) FROM wide46_1
		WHERE c46 < 500 AND c3 = ANY ((SELECT array_fill('abc'::text, '{${1}000000}'))::text[])"

	wanted "$work" || return 0
	open_data
	open_session main
	alternate "$work" "$(run_length 3)" time_cancel on off
	close_session main
	compare "$work" "$work on" "$work off" "$floor"
}

install_bench_build
use_data filters
for times in 1 10; do
	if ((times == 1)); then detail=true; else detail=false; fi
	measure_wide 46 5 "$times"
	measure_wide 200 50 "$times"
	measure_list price numeric "$times"
	measure_list code 'char(6)' "$times"
	measure_query "2,000 rescans with an outer array of $((times * 10)),000, whose first element matches" \
		"SELECT sum((SELECT count(*) FROM pair WHERE side = g % 2 AND id = ANY (a)))
		FROM (SELECT ARRAY(SELECT generate_series(1, $times * 10000)) AS a OFFSET 0) _,
			generate_series(1, 2000) g" 7 "$floor"
	plan='Parallel Seq Scan' measure_query "A parallel scan of $((times * 8)) pages, with a function that sleeps" \
		"SELECT count(*) FROM pages_$times WHERE slow(id, 0.04 / $times)" 3 "$floor"
	measure_memory "$times"
	measure_cancel "$times"
done
