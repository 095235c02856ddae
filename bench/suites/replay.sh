# shellcheck shell=bash disable=SC2154
# A standby replays drops, with buffers.fast_drop on and off.

tables=$(sized 1000 50)

# await FUNCTION LSN: SQL for the seconds until the standby's FUNCTION reaches that position.
await() {
	echo "SELECT bench.await('SELECT $1() >= ''$2''');"
}

# replay MEGABYTES SIDE: the standby restarts first, so that it knows no table's size.
replay() {
	local position

	ask primary "CALL bench.for_each($tables, 'CREATE TABLE t_%s AS SELECT 1');" 'CHECKPOINT;' \
		'SELECT pg_current_wal_flush_lsn();'
	sql "$(await pg_last_wal_replay_lsn "$answer")" >/dev/null
	stop_cluster standby
	start_bench_cluster standby "shared_buffers=$1MB" "buffers.fast_drop=$2"

	# The first scan of a process pays a page fault for each page of descriptors.
	ask primary 'DROP TABLE t_1;' 'CREATE TABLE t_1 AS SELECT 1;' 'SELECT pg_current_wal_flush_lsn();'
	sql "$(await pg_last_wal_replay_lsn "$answer")" 'SELECT pg_wal_replay_pause()' \
		'SELECT buffers.reset_stats()' >/dev/null

	ask primary "CALL bench.for_each($tables, 'DROP TABLE t_%s');" 'SELECT pg_current_wal_flush_lsn();'
	position=$answer
	answer=$(sql "$(await pg_last_wal_receive_lsn "$position")" \
		"SELECT pg_wal_replay_resume(); $(await pg_last_wal_replay_lsn "$position")" | tail -n 1)
	[[ $(counter "fast_drops = $tables AND '$2' OR full_scan_drops = $tables AND NOT '$2'") == t ]] ||
		die "the standby did not replay the drops with buffers.fast_drop $2"
}

install_bench_build
find_shared_buffers_sizes
start_bench_cluster primary wal_keep_size=1GB
sql <<'SQL'
-- The seconds until a query returns true.
CREATE FUNCTION bench.await(query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	done boolean;
BEGIN
	LOOP
		EXECUTE query INTO done;
		EXIT WHEN done;
		PERFORM pg_sleep(0.002);
	END LOOP;
	RETURN extract(epoch FROM clock_timestamp() - statement_timestamp());
END $$;
SQL
open_session primary
quietly as_server pg_basebackup --pgdata="$run_dir/standby" --write-recovery-conf --checkpoint=fast --no-sync
start_bench_cluster standby

say "Replay of $tables drops"
sides=()
for size in "${sizes[@]}"; do sides+=("$size on" "$size off"); done
first_round=1 alternate replay "$(sized 3 1)" replay "${sides[@]}"
for size in "${sizes[@]}"; do
	if ((size == 16384)); then target=10; else target=$no_loss; fi
	compare "Replay of $tables drops, $(size_name "$size")" "replay $size on" "replay $size off" "$target"
done
compare "Replay of $tables drops, on, $(size_name "${sizes[-1]}") against 128MB" \
	"replay ${sizes[-1]} on" 'replay 128 on' 0.667
