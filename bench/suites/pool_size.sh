# shellcheck shell=bash disable=SC2154,SC2034
# Work with pools of three sizes.  Each server is set against its own stock code, and the servers take
# turns.  The warm-up is long, because only pages that are read again and again are copied.

servers=(1MB 16MB 128MB)
warm_up_seconds=3

# measure_sizes WORK DATA FUNCTION SECONDS [SCRIPT]: FUNCTION is switch_pgbench or its like.  The
# servers get $settings.
measure_sizes() {
	local size

	wanted "$1" || return 0
	for size in "${servers[@]}"; do start_copy "$size" "$2" "${settings[@]}" "buffers.size=$size"; done
	"$3" "$2" "$(run_length "$4")" "${@:5}"
	for size in "${servers[@]}"; do
		compare_sides "$1, buffers.size = $size" "$2 $size"
		add_share "$2 $size"
	done
	for size in "${servers[@]:1}"; do
		detail=true compare "$1: gain with $size, against that with 1MB" "$2 "{"$size",1MB}' share off' '' share
	done
}

install_bench_build
settings=("${web_settings[@]}")
detail=true measure_sizes 'Web application, fsync off' web switch_web 4
settings=()
measure_sizes 'Join of 200 rows to 1,000,000' items switch_pgbench 2 "$workloads/items/join.sql"
