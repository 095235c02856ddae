# shellcheck shell=bash disable=SC2154
# A job with buffers.bulk_reads, against the same job without.  Scans are served on all sides.

switch_to() {
	if [[ $1 == on ]]; then echo 'SET buffers.bulk_reads = on;'; else echo 'SET buffers.bulk_reads = off;'; fi
}

# make_table NAME MEGABYTES: five rows to a page.  Neighbours in "rank" are on unrelated pages.
make_table() {
	sql "CREATE TABLE $1 (rank int, filler char(120)) WITH (fillfactor = 10)" \
		"INSERT INTO $1 SELECT rank, '' FROM generate_series(1, $2 * 128 * 5) rank ORDER BY random()" \
		"CREATE INDEX ON $1 (rank)" "VACUUM (FREEZE, ANALYZE) $1"
}

# range_of TABLE FIRST COUNT
range_of() {
	echo "SELECT max(filler) FROM (SELECT filler FROM $1 WHERE rank > $2 ORDER BY rank LIMIT $3) page"
}

# count_reads STATEMENT...: runs them in the session "main", and leaves in $answer the pages read.
count_reads() {
	local before

	ask main 'SELECT reads FROM buffers.stats;'
	before=$answer
	ask main "$@" 'SELECT reads FROM buffers.stats;'
	answer=$((answer - before))
}

# day_after_job SIDE: for alternate.
day_after_job() {
	local day

	day="CALL bench.for_each($((hot_mb * 128 * 5 / 100)), '$(range_of hot "(%1\$s - 1) * 100" 100)');"
	ask main "$day" "$day" "$(switch_to "$1")"
	count_reads "CALL bench.for_each(200, '$(range_of history "%1\$s * $((hot_mb * 30))" "$(sized 2000 250)")');"
	add_sample "job $1" "$answer"
	ask main "$(switch_to off)"
	count_reads "$day"
}

# time_small_table SIDE: for alternate.  Another table has pushed this one out.
time_small_table() {
	ask main "SELECT pg_prewarm('history');" "$(switch_to "$1")"
	time_statement main "SELECT max((SELECT filler FROM small WHERE rank = 1 + abs(hashint4(n)) % 1280))
		FROM generate_series(1, 20000) n"
}

install_bench_build
hot_mb=$(sized 55 7)
if wanted "The day's work after a job" || wanted 'A job at its worst'; then
	start_bench_cluster main "shared_buffers=$(sized 128 16)MB"
	sql 'CREATE EXTENSION pg_prewarm'
	make_table hot "$hot_mb"
	make_table history $((10 * hot_mb))
	make_table small 2
	open_session main

	first_round=1 alternate day 1 day_after_job on off
	without=$(median_of 'day off')
	((without > hot_mb * 64)) || die "the job displaces too little to tell: $without pages"
	report "The day's work after a job without the setting reads" "$without" pages
	report "The day's work after a job with it reads" "$(median_of 'day on')" pages "<= $((without / 10))"
	compare 'The job itself reads' 'job on' 'job off' '' pages

	first_round=1 alternate small "$(run_length 3)" time_small_table on off
	compare 'A job at its worst: 20,000 lookups in a table of 2MB that is not in shared_buffers' 'small on' 'small off'
	close_session main
	remove_cluster main
fi

# The files are in the kernel's cache.
use_data items "shared_buffers=$((scale * 3400))kB"
measure_script 'Six times shared_buffers, 1,000 rows in index order' "$workloads/items/ordered.sql" 3 1.15
measure_script 'Six times shared_buffers, 1,000 rows in any order' "$workloads/items/bitmap.sql" 3 1.15
