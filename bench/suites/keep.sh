# shellcheck shell=bash disable=SC2154
# Nearest-neighbour searches in two equal GiST indexes, one of them kept, while a job reads a
# table of twice shared_buffers again and again.  The job is pg_prewarm, the fastest way to churn.

size=$(sized 256 32)
searches=200

# search_query TABLE: both sides of a round search around the same points.
search_query() {
	echo "SELECT sum(near.place[0])
		FROM generate_series($((round * searches)), $(((round + 1) * searches - 1))) AS n,
		LATERAL (SELECT place FROM $1 ORDER BY place <-> bench_point(-n) LIMIT 10) AS near"
}

# search CACHE TABLE: after a pause in which the job turns shared_buffers over.  With "disk",
# the kernel forgets the index too, as it does when a job reads more than the machine holds.
search() {
	sleep "$(sized 0.6 0.2)"
	if [[ $1 == disk ]]; then
		evict_files "$PGDATA/$(sql "SELECT pg_relation_filepath('$2_place')")"
	fi
	ask main "SELECT 100.0 * count(*) / (pg_relation_size('$2_place') / 8192) FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('$2_place');"
	add_sample "resident $2" "$answer"
	time_statement main "$(search_query "$2")"
}

wanted 'A kept GiST index' || return 0
install_bench_build
start_default_cluster main "shared_buffers=$(size_name "$size")"
say "Building two indexes, and a table for the job"
sql >/dev/null <<SQL
CREATE EXTENSION pg_buffercache;
CREATE EXTENSION pg_prewarm;
CREATE FUNCTION bench_point(n int) RETURNS point IMMUTABLE RETURN point(hashint4(n), hashint4(~n));
CREATE TABLE kept AS SELECT bench_point(n) AS place FROM generate_series(1, $size * 3000) AS n;
CREATE TABLE plain AS TABLE kept;
CREATE INDEX kept_place ON kept USING gist (place);
CREATE INDEX plain_place ON plain USING gist (place);
CREATE TABLE job (filler char(500)) WITH (fillfactor = 10);
INSERT INTO job SELECT '' FROM generate_series(1, 2 * $size * 128);
VACUUM (FREEZE, ANALYZE);
CHECKPOINT;
SELECT buffers.keep('kept_place');
SQL
round=0
[[ $(sql "EXPLAIN $(search_query kept)") == *'Index Only Scan using kept_place'* ]] ||
	die "the search does not use the index alone"
[[ $(sql "$(search_query kept)") == "$(sql "$(search_query plain)")" ]] || die "the answers differ"

open_session main
open_session job
tell job "DO \$\$ BEGIN
	WHILE pg_try_advisory_lock_shared(1) LOOP
		PERFORM pg_advisory_unlock_shared(1), pg_prewarm('job');
	END LOOP; END \$\$;"
declare -A places=([kernel]="in the kernel's cache" [disk]='on disk')
for cache in kernel disk; do
	alternate search "$(run_length 5)" search "$cache kept" "$cache plain"
	compare "$searches searches of a kept GiST index during a job, against one ${places[$cache]}" \
		"search $cache kept" "search $cache plain"
done
ask main 'SELECT pg_advisory_lock(1);'
ask job
close_session job
close_session main

report 'The kept index in shared_buffers, at the least' \
	"$(statistics <<<"SELECT min(value) FROM samples WHERE series = 'resident kept'")" % '>= 97'
detail=true report 'The other index in shared_buffers, median' "$(median_of 'resident plain')" %
