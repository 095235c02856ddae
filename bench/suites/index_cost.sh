# shellcheck shell=bash disable=SC2154
# What keeping the relation index costs when nearly every read is a miss.

# miss SIDE
miss() {
	ask main "SELECT bench.switch_index('$1');" \
		"SELECT 1 / bench.repeat_access('pool_miss', 'pgbench_accounts', now, now + '0.1 s')
		FROM clock_timestamp() now;"
}

install_buffers "EXTRA_SOURCES=$bench_sources bench/c/index_switch.c" \
	LDFLAGS_SL=-Wl,--wrap=relindex_insert,--wrap=relindex_remove
start_bench_cluster main shared_buffers=512MB "buffers.size=$small_pool" buffers.lookups=off
load_pgbench "$tenfold_scale"
pages=$(sql 'CREATE EXTENSION pg_prewarm' "SELECT pg_prewarm('pgbench_accounts')")
sql <<'SQL'
CREATE FUNCTION bench.keep_index(keep boolean) RETURNS void
	LANGUAGE c STRICT AS '$libdir/buffers', 'bench_keep_index';

-- Switches, and fills the pool again with pages from all over the table.
CREATE FUNCTION bench.switch_index(keep boolean) RETURNS bigint LANGUAGE sql AS $$
	SELECT bench.keep_index(keep);
	SELECT count(buffers.read('pgbench_accounts', floor(random() * relpages)::int))
	FROM pg_class, buffers.summary, generate_series(1, frames * 3 / 2)
	WHERE relname = 'pgbench_accounts';
$$;
SQL
for side in off on; do
	sql "SELECT bench.switch_index('$side')" >/dev/null
	[[ $(sql "SELECT (buffers.residency('pgbench_accounts', 1) <> '.') = '$side'") == t ]] ||
		die "the index is not $side"
done

say 'pgbench reading random pages, with the index and without'
alternate_pgbench pgbench "$(sized 500 20)" 500 'SELECT bench.switch_index(:side = 1)' \
	"\\set block random(0, $pages - 1)
	SELECT length(buffers.read('pgbench_accounts', :block));"
compare 'pgbench on random pages of a table ten times the pool, against keeping no index' \
	'pgbench on' 'pgbench off' 0.99

say 'Misses alone'
open_session main
alternate miss "$(sized 201 5)" miss on off
compare 'One miss that finds the page in shared_buffers, against keeping no index' 'miss on' 'miss off'
ratio=$(median_ratio 'miss on' 'miss off')
report "The index's share of that miss" "$(calculate %f "100 * (1 - $ratio)")" %
