# shellcheck shell=bash disable=SC2154,SC2034
# COPY into one index that is in shared_buffers, with keys on which prefetch gains and could be wasted.

# time_copy SIDE: of new keys, from the expression $key.
time_copy() {
	local keyed="COPY target FROM '$run_dir/lasting/keys'"

	batch=$((batch + 1))
	ask main "COPY (SELECT $key FROM generate_series($rows + $batch * 2000, $rows + $batch * 2000 + 1999) n)
		TO '$run_dir/lasting/keys';"
	time_keyed "$1"
}

# measure_copy WORK ROWS KEY FLOOR: KEY is an expression of the row's number, n.
measure_copy() {
	local work="COPY of 2,000 $1, fsync off" name=${1//,/} rows=$(($2 * scale / 10)) key=$3 batch=0

	wanted "$work" || return 0
	sql "CREATE TABLE target AS SELECT $key AS key FROM generate_series(1, $rows) n" \
		'CREATE INDEX ON target (key) WITH (fillfactor = 70)' 'CHECKPOINT'
	warm_tables
	open_session main
	pin_session main
	until_clear "$name "{on,off} "$4" alternate "$name" "$(run_length 30)" time_copy on off control
	close_session main
	compare_sides "$work" "$name" "$4"
	sql 'DROP TABLE target'
}

install_bench_build
start_bench_cluster main shared_buffers=1GB
measure_copy 'random uuids beside 2,000,000' 2000000 'md5(n::text)::uuid' 1.1
measure_copy 'random integers beside 2,000,000' 2000000 'hashint4(n)' 1.1
detail=true measure_copy 'random integers beside 200,000' 200000 'hashint4(n)' 0.98
measure_copy 'rising integers' 2000000 'n * 1000::bigint' 0.98
measure_copy 'integers of 1,000 values' 2000000 'hashint4(n) % 500' 0.98
