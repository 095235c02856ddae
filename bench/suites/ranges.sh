# shellcheck shell=bash disable=SC2154
# 1,000 rows by a secondary index, from a table many times the pool.

# both_scans STATE
both_scans() {
	plan='^Index Scan$' measure_script "1,000 rows in index order, $1" "$workloads/items/ordered.sql" 1 3.5
	plan='Bitmap Heap Scan' measure_script "1,000 rows in any order, $1" "$workloads/items/bitmap.sql" 1 3.5
}

install_bench_build
use_data items buffers.size=16MB
both_scans vacuumed

# Every page loses its all-visible mark.
change_data 'UPDATE items SET price = price + 1 WHERE id % 10 = 0'
detail=true both_scans 'just updated'
