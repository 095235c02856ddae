# shellcheck shell=bash disable=SC2154
# The requests of a forum, as an ORM sends them.

requests=(forum older post profile inbox reply)
percent=(25 10 30 10 15 10)

install_bench_build

# A run is shorter than autovacuum's usual nap.
start_default_cluster main shared_buffers=1GB autovacuum=on autovacuum_naptime=5s
load_workload web

scripts=()
for number in "${!requests[@]}"; do
	check_script "Request: ${requests[number]}" "$workloads/web/${requests[number]}.sql"
	expect_served "Request: ${requests[number]}"
	scripts+=("$workloads/web/${requests[number]}.sql@${percent[number]}")
done

say 'The mix of requests'
switch_pgbench web "$(sized 25 2)" "${scripts[@]}"
compare_sides 'Web application, per request, fsync off' web 1.12
for number in "${!requests[@]}"; do
	compare_sides "Request: ${requests[number]}, ${percent[number]}% of them" "web $number"
done
