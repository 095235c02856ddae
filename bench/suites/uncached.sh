# shellcheck shell=bash disable=SC2154
# Tables that are not in shared_buffers: in the kernel's cache, and on disk.

install_bench_build

# A fifth of the table and its indexes.
use_data items "shared_buffers=$((scale * 5000))kB"
measure_script 'Five times shared_buffers, 1,000 rows in index order' "$workloads/items/ordered.sql" 3 1.0
measure_script 'Five times shared_buffers, 1,000 rows in any order' "$workloads/items/bitmap.sql" 2 1.0
measure_script 'Five times shared_buffers, one row' "$workloads/items/one_row.sql" 2 1.0
measure_cold_query '2,000 rows in index order from disk' 'SELECT count(*), sum(price)
	FROM (SELECT price FROM items WHERE rank >= 1000 + :round * 6000 ORDER BY rank LIMIT 2000) page' 5 2
