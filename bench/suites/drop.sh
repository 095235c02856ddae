# shellcheck shell=bash disable=SC2154
# DROP and TRUNCATE with buffers.fast_drop on and off, at several sizes of shared_buffers.

# The functions for alternate take a session, named by its size, and the side.

truncate_small_table() {
	ask "$1" "SET buffers.fast_drop = $2;" 'INSERT INTO indexed VALUES (1);'
	time_statement "$1" 'TRUNCATE indexed'
}

# Of $table_mb megabytes, a row to a page.
drop_large_table() {
	ask "$1" "SET buffers.fast_drop = $2;" 'CREATE TABLE large (filler char(500)) WITH (fillfactor = 10);' \
		"INSERT INTO large SELECT '' FROM generate_series(1, $table_mb * 128);"
	time_statement "$1" 'DROP TABLE large'
}

# large_table MEGABYTES SHARED_BUFFERS
large_table() {
	local table_mb=$1 work

	work="DROP of a $1MB table, $(size_name "$2"), fsync off"
	say "$work"
	alternate "large $1" "$(sized 21 2)" drop_large_table "$2 on" "$2 off"
	compare "$work" "large $1 $2 on" "large $1 $2 off" "$no_loss"
}

# on_against_off NAME WORK TARGET_AT_16GB
on_against_off() {
	local size side target

	for size in "${sizes[@]}"; do
		if ((size == 16384)); then target=$3; else target=$no_loss; fi
		compare "$2, $(size_name "$size"), fsync off" "$1 $size on" "$1 $size off" "$target"
		for side in on off; do add_point drop "$1 with fast_drop $side" "$size" "$1 $size $side"; done
	done
	compare "$2, on, $(size_name "${sizes[-1]}") against 128MB, fsync off" \
		"$1 ${sizes[-1]} on" "$1 128 on" 0.667
}

install_bench_build
find_shared_buffers_sizes
sides=()
for size in "${sizes[@]}"; do
	start_bench_cluster "size-$size" "shared_buffers=${size}MB"
	sql 'CREATE TABLE indexed (n int PRIMARY KEY)'
	open_session "$size"
	check_fast_drop "$size"
	sides+=("$size on" "$size off")
done

say 'DROP and TRUNCATE of a small table'
alternate DROP "$(sized 201 5)" drop_small_table "${sides[@]}"
on_against_off DROP 'DROP of a small table' 15
alternate TRUNCATE "$(sized 201 5)" truncate_small_table "${sides[@]}"
on_against_off TRUNCATE 'TRUNCATE of a small indexed table' 5
draw_plot drop 'DROP and TRUNCATE of a small table, fsync off' 'shared_buffers in MB' milliseconds '1e3 * t'

# Too large for the fast path, just small enough for it, and well within it.
large_table 100 128
if [[ " ${sizes[*]} " == *' 1024 '* ]]; then large_table 30 1024; fi
if ((sizes[-1] > 1024)); then large_table 100 "${sizes[-1]}"; fi

say 'DROP with fsync on'
size=${sizes[-1]}
ask "$size" 'CHECKPOINT;' 'ALTER SYSTEM SET fsync = on;' 'SELECT pg_reload_conf();'
alternate fsync "$(sized 51 3)" drop_small_table "$size on" "$size off"
compare "DROP of a small table, $(size_name "$size"), fsync on" "fsync $size on" "fsync $size off"
