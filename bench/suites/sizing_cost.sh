# shellcheck shell=bash disable=SC2154
# What the sample behind buffers.sizing costs.  Scans are served on all sides.

switch_to() {
	if [[ $1 == on ]]; then echo 'SET buffers.track_sizing = on;'; else echo 'SET buffers.track_sizing = off;'; fi
}

install_bench_build

work="Sampling: pgbench's select-only test"
if wanted "$work"; then
	start_bench_cluster main shared_buffers=128MB
	scale=$(sized 5 1)
	load_pgbench "$scale"
	pgbench --show-script=select-only 2>&1 | grep -v '^--' >"$scratch/select-only.sql"
	measure_script "$work" "$scratch/select-only.sql" 4 0.99
	remove_cluster main
fi

# A small server has a larger share of its pages sampled, and these are too many for the smaller models.
work='Sampling at its worst: 1,000 rows in index order, of a table that just fits in 128MB'
if wanted "$work"; then
	start_bench_cluster main shared_buffers=128MB
	scale=$(sized 4 1)
	load_workload items
	measure_script "$work" "$workloads/items/ordered.sql" 3
fi

use_data items
measure_script 'Sampling: 1,000 rows in index order' "$workloads/items/ordered.sql" 3 0.99
detail=true measure_script 'Sampling: 1,000 rows in any order' "$workloads/items/bitmap.sql" 3 0.99
