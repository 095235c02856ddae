# shellcheck shell=bash disable=SC2154
# Readers against a writer on the same two pages.  The writer always has lookups off, so what it
# gains or loses is the readers' doing.

query=$(<"$workloads/counters/read.sql")

# read_together READERS SIDE: also samples the writer, who alone uses transaction IDs.
read_together() {
	local reader rate=0

	for ((reader = 1; reader <= $1; reader++)); do
		tell "reader$reader" "$(switch_to "$2")" "CALL bench.read_for(\$\$$query\$\$, '0.1 s', NULL, NULL);"
	done
	for ((reader = 1; reader <= $1; reader++)); do
		ask "reader$reader"
		rate+=" + ${answer%,*}"
	done
	holds "${answer#*,} > 0" || die 'the writer has stopped'
	if ((round > 0)); then echo "writer $1 $2,$round,$(calculate %g "1 / ${answer#*,}")" >>"$samples"; fi
	answer=$(calculate %g "1 / ($rate)")
}

install_bench_build
start_default_cluster main
load_workload counters

# It ends with the cluster, if this suite fails.
PGOPTIONS='-c buffers.lookups=off' pgbench --no-vacuum --protocol=prepared --time=3600 \
	--file="$workloads/counters/write.sql" &>/dev/null &
writer=$!

check_query '200 lookups beside a writer' "$query"
expect_served '200 lookups beside a writer'
for reader in 1 2 3 4; do open_session "reader$reader"; done
for readers in 1 4; do
	say "A writer and $(clients_name "$readers") reading"
	alternate readers "$(sized 31 3)" read_together "$readers "{on,off,control}
	compare_sides "200 lookups beside a writer, $(clients_name "$readers")" "readers $readers" 0.98
	compare_sides "The writer's update beside $(clients_name "$readers"), fsync off" "writer $readers" 0.98
done
kill "$writer"
