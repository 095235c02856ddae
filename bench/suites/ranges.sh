# shellcheck shell=bash disable=SC2154
# 1,000 rows by a secondary index, from a table many times the pool.

# both_scans STATE
both_scans() {
	measure_script "1,000 rows in index order, $1" "$workloads/items/ordered.sql" 5 2.5
	measure_script "1,000 rows in any order, $1" "$workloads/items/bitmap.sql" 5 2.5
}

install_bench_build
start_default_cluster main shared_buffers=1GB "buffers.size=$small_pool"
load_workload items
both_scans vacuumed

# Every page loses its all-visible mark.
sql 'UPDATE items SET price = price + 1 WHERE id % 10 = 0'
both_scans 'just updated'
