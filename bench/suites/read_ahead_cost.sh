# shellcheck shell=bash disable=SC2154,SC2034
# The statements of read_ahead, and pgbench's tests, where there is no disk to wait for.

# measure_place PLACE SHARED_BUFFERS
measure_place() {
	local place=$1 ratios=() script

	use_data accounts "shared_buffers=$2"
	each_keyed_statement measure_in_memory
	if ((${#ratios[@]} > 0)); then
		report "The worst ratio of those statements, $place" \
			"$(printf '%s\n' "${ratios[@]}" | sort --general-numeric-sort | sed -n 1p)" times
	fi

	wanted "pgbench's tests, $place" || return 0
	remove_cluster main
	start_default_cluster main "shared_buffers=$2"
	load_pgbench "$scale"
	warm_tables
	data_to_open=()
	for script in select-only tpcb-like; do
		pgbench --show-script=$script 2>&1 | grep -v '^--' >"$scratch/$script.sql"
		measure_script "pgbench's tests, $place: $script, fsync off" "$scratch/$script.sql" 3 0.98
	done
}

install_bench_build
measure_place 'in shared_buffers' 1GB
measure_place "in the kernel's cache" 16MB
