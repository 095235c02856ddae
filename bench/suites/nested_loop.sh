# shellcheck shell=bash disable=SC2154
# A nested loop that looks up every key, which the planner would not choose, and the join that it would.

query='SELECT count(*), sum(price) FROM orders JOIN items ON key = item'
forced=$(printf -- '-c %s=off ' enable_{hashjoin,mergejoin,memoize,bitmapscan} jit)
forced+='-c max_parallel_workers_per_gather=0'

install_bench_build
use_data loop
PGOPTIONS=$forced plan='Nested Loop' measure_query '100,000 lookups into 1,000 rows, plan forced' "$query" 7 2.5

work="That served loop, against the stock server with the planner's own join"
wanted "$work" || return 0
open_data
PGOPTIONS=$forced open_session forced
open_session planner
alternate join "$(run_length 7)" time_query 'forced on' 'planner off'
compare "$work" 'join forced on' 'join planner off'
