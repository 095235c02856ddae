# shellcheck shell=bash disable=SC2154
# Dropping and truncating in a full pool, by the index and by a scan; and the pool's metadata.

rounds=$(sized 41 3)
small=16
large=$(sized 4096 256)

# discard MEGABYTES METHOD RELATIONS FIRST_BLOCK
discard() {
	ask "$1" "SELECT bench.time_discard($3, $4, '$2');"
}

install_bench_build
sizes=()
for size in "$small" 64 256 $(sized '1024 4096' ''); do
	if ! machine_holds "$size"; then
		report_skipped "A pool of $(size_name "$size")" 'not enough memory'
		continue
	fi
	sizes+=("$size")
	start_bench_cluster "pool-$size" "buffers.size=${size}MB"
	open_session "$size"
	ask "$size" 'SELECT bench.fill_pool(10);'
	if ((size == small || size == large)); then
		report "Metadata per frame, $(size_name "$size") pool" \
			"$(sql 'SELECT metadata_bytes::float8 / frames FROM buffers.summary')" bytes '<= 128'
	fi
done

say 'Dropping 10-page relations'
sides=()
for size in "${sizes[@]}"; do sides+=("$size warm_index 100 0" "$size index 100 0"); done
for size in "${sizes[@]}"; do sides+=("$size scan 10 0"); done
alternate drop "$rounds" discard "${sides[@]}"
for size in "${sizes[@]}"; do
	add_point pool-drop 'index (just used)' "$size" "drop $size warm_index 100 0"
	add_point pool-drop 'index (any relation)' "$size" "drop $size index 100 0"
	add_point pool-drop scan "$size" "drop $size scan 10 0"
done
draw_plot pool-drop 'Dropping a 10-page relation from a full pool' 'buffers.size in MB' microseconds '1e6 * t'
((sizes[-1] == large)) || return 0

name=$(size_name "$large")
compare "Drop a 10-page relation just used, $name pool against ${small}MB" \
	"drop $large warm_index 100 0" "drop $small warm_index 100 0" 0.667
compare "Drop any 10-page relation, $name pool against ${small}MB" \
	"drop $large index 100 0" "drop $small index 100 0" 0.667
compare "Drop any 10-page relation, $name pool, against a scan" \
	"drop $large index 100 0" "drop $large scan 10 0" 100

say 'Truncating 1,000 relations'
alternate truncate "$(sized 5 1)" discard "$large index 1000 5" "$large scan 1000 5"
compare "Truncate 1,000 relations from 10 pages to 5, $name pool, against scans; per relation" \
	"truncate $large index 1000 5" "truncate $large scan 1000 5" 100
