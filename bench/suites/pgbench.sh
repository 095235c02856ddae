# shellcheck shell=bash disable=SC2154
# Short transactions from pgbench, with buffers.lookups on and off.

rounds=$(sized 300 20)
switch="SELECT set_config('buffers.lookups', (:side = 1)::text, false)"

builtin_script() {
	pgbench --show-script="$1" 2>&1
}

# on_against_off NAME WORK TARGET TRANSACTIONS SWITCH SCRIPT [OPTION...]
on_against_off() {
	local before

	say "$2"
	before=$(counter lookups)
	alternate_pgbench "$1" "$rounds" "${@:4}"
	(($(counter lookups) > before)) || die "no scan was served: $2"
	compare "$2" "$1 on" "$1 off" "$3"
}

# Reads every account by its key: into shared_buffers, and into the pool as far as it fits.
warm_up() {
	sql "SELECT sum((SELECT abalance FROM pgbench_accounts WHERE aid = n))
		FROM generate_series(1, $1 * 100000) n" >/dev/null
}

install_bench_build
start_bench_cluster fits shared_buffers=512MB buffers.size=256MB
scale=$(sized 10 2)
load_pgbench "$scale"
warm_up "$scale"
on_against_off fits 'pgbench -S, data fits the pool' 1.05 500 "$switch" \
	"$(builtin_script select-only)" --scale="$scale"
(($(counter lookups) >= scale * 100000 + rounds * 500)) || die "the pool did not serve pgbench -S"
on_against_off read-write "pgbench's read-write script" 0.98 100 "$switch" \
	"$(builtin_script tpcb-like)" --scale="$scale"

# Each side has its own queue, or the server would clear dead index entries for both.
for side in 0 1; do
	sql "CREATE SCHEMA side_$side" \
		"CREATE TABLE side_$side.queue (id int PRIMARY KEY, channel int, payload text)" \
		"CREATE INDEX ON side_$side.queue (channel)"
done
on_against_off queue 'Queue table: insert, look up, delete' 0.98 150 \
	"$switch, set_config('search_path', 'side_' || :side::int, false)" \
	"\\set channel random(1, 10)
	INSERT INTO queue VALUES (:done, :channel, 'a message');
	SELECT id, payload FROM queue WHERE channel = :channel;
	DELETE FROM queue WHERE id = :done;"
remove_clusters

start_bench_cluster tenfold shared_buffers=512MB "buffers.size=$small_pool"
load_pgbench "$tenfold_scale"
warm_up "$tenfold_scale"
on_against_off tenfold 'pgbench -S, data ten times the pool' 0.98 500 "$switch" \
	"$(builtin_script select-only)" --scale="$tenfold_scale"
