# shellcheck shell=bash disable=SC2154
# The first requests after a promotion, with and without examples/warm_standby.  The web application's
# data is about twice shared_buffers, and it goes on for 500 requests after the script has run.

# shellcheck source=bench/lib/reads.sh
source "$checkout/bench/lib/reads.sh"

scale=$(sized 2 1)
settings=("shared_buffers=$((scale * 20))MB")

wanted 'The first 200 requests' || return 0
install_bench_build
start_bench_cluster primary "${settings[@]}"
load_workload web
sql 'CREATE EXTENSION pg_buffercache'
for standby in cold warm; do
	use_cluster primary
	quietly as_server pg_basebackup --pgdata="$run_dir/$standby" --write-recovery-conf --checkpoint=fast --no-sync
	rm "$run_dir/$standby/.s.PGSQL.$PGPORT.lock"
	start_bench_cluster "$standby" "${settings[@]}"
done

use_cluster primary
run_web_requests 3000 1
"$checkout/examples/warm_standby/warm-standby" "host=$run_dir/primary" "host=$run_dir/warm"
run_web_requests 500 2
written=$(sql 'SELECT pg_current_wal_flush_lsn()')

declare -A reads
for server in cold warm primary; do
	use_cluster "$server"
	if [[ $server != primary ]]; then
		until [[ $(sql "SELECT pg_last_wal_replay_lsn() >= '$written'") == t ]]; do sleep 0.1; done
		as_server pg_ctl promote --silent
	fi
	reads[$server]=$(count_server_reads run_web_requests 200 3)
done
report 'The first 200 requests, on the old primary' "${reads[primary]}" pages
report 'The first 200 requests, on a promoted standby' "${reads[cold]}" pages
report 'The first 200 requests, on one that the script has warmed' "${reads[warm]}" pages "<= $((reads[primary] * 3 / 2))"
