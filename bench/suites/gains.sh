# shellcheck shell=bash disable=SC2154,SC2034
# What buffers.gains costs, and whether it is right.  The server computes query IDs on every side.

gaining=$workloads/items/ordered.sql
equal=$scratch/equal.sql
empty=$scratch/empty.sql
select_only=$scratch/select_only.sql

# Only a statement with a scan to serve is measured.  This one never runs, so the sides are alike.
idle_scan='WHERE n > 0 OR EXISTS (TABLE nothing)'

echo "SELECT count(*) FROM generate_series(1, 2000) n $idle_scan;" >"$equal"
echo 'SELECT 1;' >"$empty"

# switch_to SIDE: here "on" is measured and "off" is not, and only "stock" is not served.
switch_to() {
	local track=off lookups=on

	if [[ $1 == on ]]; then track=on; fi
	if [[ $1 == stock ]]; then lookups=off; fi
	printf '%s\n' "SET buffers.track_gains = $track;" "SET buffers.lookups = $lookups;"
}

# gains_of PATTERN EXPRESSION: from the row of the statement whose text is LIKE that.
gains_of() {
	sql "SELECT $2 FROM buffers.gains g JOIN (SELECT DISTINCT queryid, query FROM pg_stat_statements) s
		USING (queryid) WHERE query LIKE '$1' AND speedup IS NOT NULL" | grep . ||
		die "buffers.gains has no figures for: $1"
}

stock_share='stock_calls::float8 / calls'

# report_cost WORK NAME STOCK_SHARE PERCENT: a median hardly sees the few executions on the stock code,
# so their cost is added to that of all others.
report_cost() {
	detail=true compare "$1: median time with buffers.track_gains on, against off" "$2 on" "$2 off" '' s "$2 control"
	detail=true report "$1: executions on the stock code" "$(calculate %g "100 * $3")" %
	report "$1: cost of measuring it" "$(calculate %g \
		"100 * ($(median_ratio "$2 off" "$2 on") - 1 + $3 * ($(median_ratio "$2 off" "$2 stock") - 1))")" % "<= $4"
}

# report_agreement WORK NAME SPEEDUP,LOW,HIGH: the view has the time in the executor, so the
# client's is taken less that of an empty statement.
report_agreement() {
	local round_trip outside speedup low high

	IFS=, read -r speedup low high <<<"$3"
	round_trip=$(median_of 'mix 2 off')
	outside=$(calculate %g "($(median_of "$2 stock") - $round_trip) / ($(median_of "$2 off") - $round_trip)")
	report "$1: speedup in buffers.gains after $steady_seconds s" "$speedup" times
	detail=true report "$1: lower end of its interval" "$low" times
	detail=true report "$1: upper end of its interval" "$high" times
	report "$1: speedup as its client timed it" "$outside" times
	detail=true report "$1: difference of the two" "$(calculate %g "100 * sqrt(($speedup / $outside - 1) ^ 2)")" % '<= 10'
}

wanted 'buffers.gains' || return 0
install_bench_build
use_data items shared_preload_libraries=pg_stat_statements,buffers
change_data 'CREATE EXTENSION pg_stat_statements' 'CREATE TABLE nothing ()'
open_data

steady_seconds=$(sized 30 4)
quietly taskset --cpu-list "$core" pgbench --no-vacuum --protocol=prepared --scale="$scale" \
	--time="$steady_seconds" --file="$gaining" --file="$equal"
gaining_speedup=$(gains_of '%sum(price)%' speedup,speedup_low,speedup_high)
gaining_share=$(gains_of '%sum(price)%' "$stock_share")
equal_speedup=$(gains_of '%generate_series%' speedup,speedup_low,speedup_high)

sides=(on on off control stock)
switch_pgbench mix "$(run_length 15)" "$gaining" "$equal" "$empty"
report_agreement '1,000 rows in index order' 'mix 0' "$gaining_speedup"
detail=true report_agreement 'A statement whose scan never runs' 'mix 1' "$equal_speedup"
report_cost '1,000 rows in index order' 'mix 0' "$gaining_share" 2

# The statement's parameter is log-uniform.
covered=$(sql <<-SQL
	CREATE TEMP TABLE intervals (covers boolean);
	DO \$\$ DECLARE size int; BEGIN
		FOR round IN 1..$(sized 300 20) LOOP
			PERFORM buffers.reset_stats();
			FOR execution IN 1..1500 LOOP
				size := 1000 ^ random();
				PERFORM count(*) FROM generate_series(1, size) n $idle_scan;
			END LOOP;
			INSERT INTO intervals SELECT 1 BETWEEN speedup_low AND speedup_high FROM buffers.gains WHERE calls = 1500;
		END LOOP;
	END \$\$;
	SELECT 100 * avg(covers::int) FROM intervals;
SQL
)
report 'Intervals that cover 1, with the same code on both sides and skewed parameters' "$covered" % '>= 90'

# pg_stat_statements would lengthen the statement, and so shrink our share of it.
remove_cluster main
start_default_cluster select_only shared_buffers=1GB compute_query_id=on
load_pgbench "$scale"
warm_tables
pgbench --show-script=select-only 2>&1 | sed '1d; /^$/d' >"$select_only"
switch_pgbench select_only "$(run_length 20)" "$select_only"
report_cost "pgbench's select-only test" select_only \
	"$(sql "SELECT $stock_share FROM buffers.gains ORDER BY calls DESC LIMIT 1")" 1
