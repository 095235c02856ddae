# shellcheck shell=bash disable=SC2154,SC2034
# Work that several suites, or a suite and the demo, have in common.  Part of bench.sh.

# Planner settings under which a join is a nested loop that looks up every key.
nested_loops=(enable_hashjoin=off enable_mergejoin=off enable_memoize=off enable_bitmapscan=off)

# A scale at which pgbench_accounts is ten times the pool.
small_pool=16MB
tenfold_scale=13

workloads=$checkout/bench/workloads

# load_workload NAME: its tables at $scale, in shared_buffers as far as they fit.
load_workload() {
	say "Loading $1"
	sql "\\set scale $scale" "\\i '$workloads/$1/schema.sql'" >/dev/null
	warm_tables
}

warm_tables() {
	sql 'CREATE EXTENSION IF NOT EXISTS pg_prewarm' "SELECT pg_prewarm(oid) FROM pg_class
		WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')" >/dev/null
}

# load_pgbench SCALE
load_pgbench() {
	quietly pgbench --initialize --quiet --scale="$1"
	sql VACUUM CHECKPOINT
}

# create_join NAME INNER_ROWS OUTER_ROWS KEY: NAME_items, and NAME_orders that refer to them in
# random order.  KEY makes a key of the number n.
create_join() {
	sql >/dev/null <<-SQL
		SELECT setseed(0);
		CREATE TABLE $1_items AS SELECT $4 AS key, n % 100 AS price FROM generate_series(1, $2) n;
		ALTER TABLE $1_items ADD PRIMARY KEY (key);
		CREATE TABLE $1_orders AS SELECT $4 AS item
			FROM (SELECT 1 + floor(random() * $2)::int AS n FROM generate_series(1, $3)) numbers;
		VACUUM ANALYZE $1_items, $1_orders;
	SQL
}

# join_query NAME
join_query() {
	echo "SELECT count(*), sum(price) FROM $1_orders JOIN $1_items ON key = item"
}

# check_join NAME: the pool must serve the join, and give the server's answer.
check_join() {
	local query before off on served

	query=$(join_query "$1")
	before=$(counter lookups)
	off=$(sql 'SET buffers.lookups = off' "$query")
	(($(counter lookups) == before)) || die "lookups were served while off: $query"
	on=$(sql 'SET buffers.lookups = on' "$query")
	[[ $on == "$off" ]] || die "the answer is $on with lookups on, and $off with them off: $query"
	served=$(($(counter lookups) - before))
	((served >= ${on%,*} * 99 / 100)) || die "only $served of ${on%,*} lookups were served: $query"
}

# add_join_turns NAME CLIENTS SECONDS: the series are "NAME CLIENTS on" and "NAME CLIENTS off".
add_join_turns() {
	local side

	for side in on off; do
		add_turn "$1 $2 $side" "$2" "$3" "bench.repeat_query('$(join_query "$1")', '$side', \$2)"
	done
}

# create_hot_page: the table whose one page add_access_turn works on.
create_hot_page() {
	sql 'CREATE TABLE hot_page (n int)' 'INSERT INTO hot_page VALUES (1)' 'VACUUM hot_page'
}

# add_access_turn ACCESS CLIENTS SECONDS: see bench/c/access.c.  The series is "ACCESS CLIENTS".
add_access_turn() {
	add_turn "$1 $2" "$2" "$3" "bench.repeat_access('$1', 'hot_page', \$1, \$2)"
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

# The ratio that "at most 5% slower" allows.
no_loss=0.952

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
