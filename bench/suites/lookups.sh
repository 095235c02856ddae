# shellcheck shell=bash disable=SC2154
# Forced nested loops with buffers.lookups on and off, and what a run of cold keys does to hot pages.

rounds=$(sized 11 3)

# small_join NAME WORK KEY TARGET CLIENTS...
small_join() {
	local name=$1 clients target

	say "Nested loop into 1,000 rows, $2"
	create_join "$name" 1000 100000 "$3"
	check_join "$name"
	for clients in "${@:5}"; do add_join_turns "$name" "$clients" 0.3; done
	take_turns "$rounds"
	for clients in "${@:5}"; do
		if ((clients <= 2)); then target=$4; else target=; fi
		compare "100,000 lookups into 1,000 rows, $2, $(clients_name "$clients"), plan forced" \
			"$name $clients on" "$name $clients off" "$target"
	done
}

# run_join SESSION
run_join() {
	time_statement "$1" "$query"
}

# against_planner NAME ROWS: the served loop, against the stock server with the planner's defaults.
against_planner() {
	local query defaults options

	query=$(join_query "$1")
	defaults=("${nested_loops[@]/=off/=on}" jit=on max_parallel_workers_per_gather=2 buffers.lookups=off)
	options=$(printf -- '-c %s ' "${defaults[@]}")
	PGOPTIONS=$options open_session planner
	open_session forced
	PGOPTIONS=$options check_query "Join into $2 rows, not forced" "$query"
	alternate "$1" "$rounds" run_join forced planner
	compare "The forced, served loop into $2 rows, against the planner's own join" "$1 forced" "$1 planner"
	close_session forced
	close_session planner
}

hot_pages() {
	sql "SELECT coalesce(sum(pages), 0) FROM buffers.relations
		WHERE relation IN ('hot_items'::regclass, 'hot_items_pkey')"
}

# cold_run NAME ORDER
cold_run() {
	local before

	sql 'SELECT buffers.drop_all()' >/dev/null
	check_join hot
	before=$(hot_pages)
	check_join "$1"
	report "Hot pages (of $before) left after a run of cold keys in $2" \
		"$(calculate %f "100 * $(hot_pages) / $before")" % '>= 90'
}

install_bench_build
mapfile -t counts < <(client_counts 1 2)
start_bench_cluster main shared_buffers=512MB buffers.size=128MB "${nested_loops[@]}" \
	max_connections=$((counts[-1] + 20))

small_join integer 'integer key' n 2.5 "${counts[@]}"
for clients in "${counts[@]}"; do
	for side in on off; do add_point join-clients "lookups $side" "$clients" "integer $clients $side"; done
done
draw_plot join-clients 'Forced nested loop into 1,000 rows' clients 'million lookups per second' '0.1 / t'
against_planner integer 1,000

text_key="('item-' || left(md5(n::text), 11))"
small_join bytewise 'text key, collation C' "$text_key COLLATE \"C\"" 1.4 1 2
collation=$(sql "SELECT collname FROM pg_collation WHERE collname IN ('en-US-x-icu', 'en_US.utf8')
	ORDER BY collprovider = 'i' DESC LIMIT 1")
if [[ -n $collation ]]; then
	small_join linguistic "text key, collation $collation" "$text_key COLLATE \"$collation\"" 1.4 1 2
else
	report_skipped 'Text key, linguistic collation' 'the server has none for en_US'
fi

say 'Nested loop into 1,000,000 rows'
create_join large 1000000 500000 n
check_join large
add_join_turns large 1 0
take_turns "$rounds"
compare '500,000 lookups into 1,000,000 rows, integer key, 1 client, plan forced' \
	'large 1 on' 'large 1 off' 1.5
against_planner large 1,000,000

say 'Hot pages during a run of cold keys'
stop_cluster main
start_bench_cluster main shared_buffers=512MB "buffers.size=$(sized "$small_pool" 4MB)" "${nested_loops[@]}"
frames=$(sql 'SELECT frames FROM buffers.summary')

# A page holds about 140 items with their index entries: half the pool, and ten times the pool.
create_join hot $((70 * frames)) $((140 * frames)) n
create_join cold $((1400 * frames)) $((700 * frames)) n
sql 'CREATE VIEW sorted_items AS TABLE cold_items' \
	'CREATE TABLE sorted_orders AS TABLE cold_orders ORDER BY item' 'VACUUM ANALYZE sorted_orders'
cold_run cold 'random order'
cold_run sorted 'key order'
