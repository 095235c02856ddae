# shellcheck shell=bash disable=SC2154
# A standby replays drops, with buffers.fast_drop on and off.

tables=$(sized 200 20)

# Where the standby knows a table's size, the stock server does not scan either.
conditions='fsync off; best case: tables unchanged since the standby started'

# await FUNCTION: until that function of the standby reaches the primary's WAL position.
# A query that waited there would hold a snapshot, and replay would wait for that.
await() {
	local position

	ask primary 'SELECT pg_current_wal_flush_lsn();'
	position=$answer
	while ask standby "SELECT $1() >= '$position';" && [[ $answer != t ]]; do sleep 0.002; done
}

# start_standby [SETTING=VALUE...]
start_standby() {
	start_bench_cluster standby max_standby_streaming_delay=-1 "$@"
	open_session standby
}

# replay MEGABYTES SIDE: the standby restarts first, so that it knows no table's size.
replay() {
	local began

	ask primary "CALL bench.for_each($tables, 'CREATE TABLE t_%s AS SELECT 1');" 'CHECKPOINT;'
	await pg_last_wal_replay_lsn
	close_session standby
	stop_cluster standby
	start_standby "shared_buffers=$1MB"
	ask standby "ALTER SYSTEM SET buffers.fast_drop = off;" 'SELECT pg_reload_conf();'

	# The first scan of a process pays a page fault for each page of descriptors.  It is
	# the server's, so that the timed drops cannot use a pass of ours.
	ask primary 'DROP TABLE t_1;' 'CREATE TABLE t_1 AS SELECT 1;'
	await pg_last_wal_replay_lsn
	ask standby "ALTER SYSTEM SET buffers.fast_drop = $2;" 'SELECT pg_reload_conf();' \
		'SELECT pg_wal_replay_pause(), buffers.reset_stats();'
	ask primary "CALL bench.for_each($tables, 'DROP TABLE t_%s');"
	await pg_last_wal_receive_lsn

	began=$EPOCHREALTIME
	ask standby 'SELECT pg_wal_replay_resume();'
	await pg_last_wal_replay_lsn
	answer=$(calculate %g "$EPOCHREALTIME - $began")
	[[ $(counter "fast_drops > 0.9 * $tables AND '$2' OR full_scan_drops = $tables AND NOT '$2'") == t ]] ||
		die "the standby did not replay the drops with buffers.fast_drop $2"
	sql 'ALTER SYSTEM RESET buffers.fast_drop'
}

install_bench_build
find_shared_buffers_sizes
start_bench_cluster primary wal_keep_size=1GB
open_session primary
quietly as_server pg_basebackup --pgdata="$run_dir/standby" --write-recovery-conf --checkpoint=fast --no-sync
rm "$run_dir"/standby/.s.PGSQL.*.lock # a copy of the primary's
start_standby

size=${sizes[-1]}
first_round=1 alternate replay "$(sized 3 1)" replay "$size on" "$size off"
compare "Replay of $tables drops, $(size_name "$size"), $conditions" "replay $size on" "replay $size off"
