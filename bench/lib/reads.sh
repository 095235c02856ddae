# shellcheck shell=bash disable=SC2154
# For the suites that count pages read, and take no times.

# count_server_reads COMMAND...: runs it, and prints the pages that the database read meanwhile.
count_server_reads() {
	local before

	before=$(server_reads)
	"$@" >/dev/null
	echo $(($(server_reads) - before))
}

# A session's counts are complete once it has left.
server_reads() {
	sql "DO \$\$ BEGIN
		WHILE EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid())
		LOOP PERFORM pg_sleep(0.01), pg_stat_clear_snapshot(); END LOOP; END \$\$" \
		'SELECT blks_read FROM pg_stat_database WHERE datname = current_database()'
}

# run_web_requests COUNT SEED: of the web application at $scale.
run_web_requests() {
	local scripts=("${web_requests[@]/@/.sql@}")

	quietly pgbench --no-vacuum --protocol=prepared --scale="$scale" --transactions="$1" --random-seed="$2" \
		"${scripts[@]/#/--file=$workloads/web/}"
}
