# shellcheck shell=bash disable=SC2154
# Readers against a writer on the same two pages.  The writer always has lookups off, so what it
# gains or loses is the readers' doing.  It has one core and the readers another, since the
# scheduler's choices would otherwise drown a few percent.

query=$(<"$workloads/counters/read.sql")
readers=(reader{1..4})

# read_together READERS SIDE: also samples the writer, who alone uses transaction IDs.
read_together() {
	time_together "$query" "0.0$((1 + $1))" "$2" "${readers[@]:0:$1}"
	add_sample "writer $1 $2" "$(calculate %g "1 / ($write_rate + 1)")"
}

install_bench_build
use_data counters shared_buffers=128MB
open_data

# It ends with the cluster, if this suite fails.
PGAPPNAME=writer PGOPTIONS='-c buffers.lookups=off' taskset --cpu-list "$other_core" pgbench --no-vacuum \
	--protocol=prepared --time=3600 --file="$workloads/counters/write.sql" &>/dev/null &
writer=$!

check_query '200 lookups beside a writer' "$query"
for reader in "${readers[@]}"; do
	open_session "$reader"
	pin_session "$reader"
done
quietly taskset --cpu-list --pid "$other_core" "$(sql "SELECT pid FROM pg_stat_activity WHERE application_name = 'writer'")"

for count in 1 4; do
	work="A writer beside $(clients_name "$count") reading"
	wanted "$work" || continue
	until_clear "writer $count "{on,off} 0.98 \
		alternate readers "$(run_length $((count == 1 ? 60 : 30)))" read_together "$count "{on,off,control}
	compare_checked "$work: the readers' 200 lookups" "readers $count" 0.98
	compare_checked "$work: its update, fsync off" "writer $count" 0.98
done
kill "$writer" || die 'the writer has stopped'
