# shellcheck shell=bash disable=SC2154
# Readers against a writer on the same two pages.  The writer always has lookups off, so what it
# gains or loses is the readers' doing.  It has one core and the readers another, since the
# scheduler's choices would otherwise drown a few percent.

# read_together READERS SIDE: also samples the writer, who alone uses transaction IDs.
read_together() {
	time_together "$query" "0.0$((1 + $1))" "$2" "${readers[@]:0:$1}"
	add_sample "writer $1 $2" "$(calculate %g "1 / ($write_rate + 1)")"
}

# measure_beside_writer WORK READERS ROUNDS [FLOOR]: a row for the readers, and one for the writer.
measure_beside_writer() {
	local query writer reader readers=(reader{1..4})

	wanted "$1" || return 0
	query=$(<"$workloads/counters/read.sql")
	use_data counters shared_buffers=128MB
	open_data

	# It ends with the cluster, if the suite fails.
	PGAPPNAME=writer PGOPTIONS='-c buffers.lookups=off' taskset --cpu-list "$other_core" pgbench --no-vacuum \
		--protocol=prepared --time=3600 --file="$workloads/counters/write.sql" &>/dev/null &
	writer=$!

	check_query "$1" "$query"
	for reader in "${readers[@]}"; do
		open_session "$reader"
		pin_session "$reader"
	done
	quietly taskset --cpu-list --pid "$other_core" "$(sql "SELECT pid FROM pg_stat_activity WHERE application_name = 'writer'")"

	until_clear "writer $2 "{on,off} "${4:-}" \
		alternate readers "$(run_length "$3")" read_together "$2 "{on,off,control}
	compare_checked "$1: the readers' 200 lookups" "readers $2" "${4:-}"
	compare_checked "$1: its update, fsync off" "writer $2" "${4:-}"
	kill "$writer" || die 'the writer has stopped'
	for reader in "${readers[@]}"; do close_session "$reader"; done
}
