# shellcheck shell=bash disable=SC2154
# Truncation by VACUUM, by autovacuum and in the creating transaction, with buffers.fast_drop on
# and off, at several sizes of shared_buffers.
#
# VACUUM gives each table a transaction of its own, so its time for 1,000 tables is the sum of its
# times for 20 batches of 50.  Those are the rounds: the sides take turns within one pass over the
# tables, and each stock scan is made once.  The sizes that only the plot needs get fewer rounds.

batch=$(sized 50 5)
batches=$(sized 20 2)
tables=$((batch * batches))

# The functions for alternate take a session, named by its size, and the side.

# switch_side SESSION SIDE: "control" is "off" again, and shows the noise.
switch_side() {
	ask "$1" "SET buffers.fast_drop = ${2/control/off};" 'SELECT buffers.reset_stats();'
}

# expect_truncations SESSION SIDE COUNT: there were so many, and all went that side's way.
expect_truncations() {
	local expected=0,$3

	if [[ $2 == on ]]; then expected=$3,0; fi
	ask "$1" 'SELECT fast_drops, full_scan_drops FROM buffers.stats;'
	[[ $answer == "$expected" ]] || die "fast and scanning truncations were $answer, not $expected"
}

# time_vacuum SESSION SIDE TRUNCATIONS TABLE...: per table.
time_vacuum() {
	local IFS=, seconds

	switch_side "$1" "$2"
	time_statement "$1" "VACUUM ${*:4}"
	seconds=$answer
	expect_truncations "$1" "$2" "$3"
	answer=$(calculate %g "$seconds / $batch")
}

vacuum_emptied() {
	local first=$((round % batches * batch)) names name statements=''

	mapfile -t names < <(seq --format=emptied_%g $((first + 1)) $((first + batch)))
	for name in "${names[@]}"; do statements+="INSERT INTO $name VALUES (1); DELETE FROM $name;"; done
	ask "$1" "DO 'BEGIN $statements END';"
	time_vacuum "$1" "$2" "$batch" "${names[@]}"
}

vacuum_kept() {
	local names

	mapfile -t names < <(seq --format=kept_%g "$batch")
	time_vacuum "$1" "$2" 0 "${names[@]}"
}

load_twenty_times() {
	local seconds

	switch_side "$1" "$2"
	time_statement "$1" "DO 'BEGIN CREATE TABLE staging (n int PRIMARY KEY); FOR i IN 1 .. 20 LOOP
		INSERT INTO staging SELECT generate_series(1, 100); TRUNCATE staging; END LOOP; END'"
	seconds=$answer
	expect_truncations "$1" "$2" 40
	ask "$1" 'SET buffers.fast_drop = on;' 'DROP TABLE staging;'
	answer=$seconds
}

# configure SESSION SETTING VALUE
configure() {
	ask "$1" "ALTER SYSTEM SET $2 = $3;" 'SELECT pg_reload_conf();'
}

# The slowest statement in some seconds of queueing and taking jobs, 500 statements a second.
work_queue() {
	local log=$scratch/queue-log counted=full_scan_drops

	if [[ $2 == on ]]; then counted=fast_drops; fi
	configure "$1" buffers.fast_drop "$2"
	ask "$1" 'SELECT buffers.reset_stats();'
	quietly pgbench --no-vacuum --protocol=prepared --rate=500 --time=4 --log --log-prefix="$log" \
		--file="$scratch/enqueue.sql@1" --file="$scratch/dequeue.sql@9"
	ask "$1" "SELECT $counted FROM buffers.stats;"
	((answer > 0)) || die "autovacuum truncated nothing with buffers.fast_drop $2"

	# The last field is how late the statement began.
	answer=$(awk '$3 - $7 > most { most = $3 - $7 } END { print most / 1e6 }' "$log".*)
	rm "$log".*
}

start_size() {
	cp --archive "$run_dir/tables" "$run_dir/size-$1"
	start_bench_cluster "size-$1" "shared_buffers=$1MB" autovacuum_naptime=1
}

# Adds to $sizes the most that the kernel will map, up to 100GB.  Only the descriptors and the
# mapping table are touched, which is under a thirtieth.
add_largest_size() {
	local size

	for size in 102400 65536 49152 32768 24576 20480; do
		if machine_holds $((size / 30)) && (start_size "$size") 2>/dev/null; then
			stop_cluster "size-$size"
			sizes+=("$size")
		fi
		rm -rf "$run_dir/size-$size"
		if ((sizes[-1] == size)); then return; fi
	done
}

# against_stock NAME WORK SIZE [TARGET]
against_stock() {
	compare "$2, $(size_name "$3"), fsync $fsync" "$1 $3 on" "$1 $3 off" "${4:-}"
}

# within_noise NAME WORK FUNCTION ROUNDS: at 128MB, where there is little to gain.
within_noise() {
	alternate "$1" "$(sized "$4" 2)" "$3" '128 on' '128 off' '128 control'
	against_stock "$1" "$2" 128 0.98
	compare "The same, off against off" "$1 128 control" "$1 128 off"
}

install_bench_build
find_shared_buffers_sizes
large=${sizes[-1]}
vacuum_work="VACUUM of $tables emptied tables, per table"
load_work='Twenty truncations in the creating transaction'

say "Creating $tables tables"
start_bench_cluster tables
sql "CALL bench.for_each($tables, 'CREATE TABLE emptied_%s (n int) WITH (autovacuum_enabled = off)')" \
	"CALL bench.for_each($batch, 'CREATE TABLE kept_%s AS SELECT 1')" \
	'CREATE TABLE queue (id bigserial PRIMARY KEY, job char(200))' 'VACUUM ANALYZE'
stop_cluster tables
add_largest_size
for size in "${sizes[@]}"; do
	start_size "$size"
	open_session "$size"
	pin_session "$size"
	check_fast_drop "$size"
done

say 'Time against shared_buffers'
fsync=off
plotted=()
for size in "${sizes[@]}"; do plotted+=("$size on" "$size off"); done
alternate plot "$(sized 3 1)" vacuum_emptied "${plotted[@]}"
for size in "${sizes[@]}"; do
	for side in on off; do add_point truncation "fast_drop $side" "$size" "plot $size $side"; done
done
draw_plot truncation 'VACUUM of an emptied table, fsync off' 'shared_buffers in MB' milliseconds '1e3 * t'
against_stock plot 'VACUUM of an emptied table at the largest size that starts' "${sizes[-1]}"

for fsync in off on; do
	say "VACUUM and TRUNCATE with fsync $fsync"
	for size in 128 "$large"; do
		ask "$size" 'CHECKPOINT;'
		configure "$size" fsync "$fsync"
	done
	vacuum_target='' load_target=''
	if [[ $fsync == off ]] && ((large == 16384)); then vacuum_target=8 load_target=4; fi

	alternate "vacuum-$fsync" "$batches" vacuum_emptied '128 on' "$large on" "$large off"
	against_stock "vacuum-$fsync" "$vacuum_work" "$large" "$vacuum_target"
	compare "The same, on, $(size_name "$large") against 128MB" \
		"vacuum-$fsync $large on" "vacuum-$fsync 128 on" 0.769
	alternate "load-$fsync" "$(sized 7 1)" load_twenty_times "$large on" "$large off"
	against_stock "load-$fsync" "$load_work" "$large" "$load_target"

	if [[ $fsync == off ]]; then rounds=101; else rounds=21; fi
	within_noise "small-vacuum-$fsync" "$vacuum_work" vacuum_emptied "$rounds"
	within_noise "small-load-$fsync" "$load_work" load_twenty_times "$rounds"
	within_noise "kept-$fsync" 'VACUUM with nothing to cut, per table' vacuum_kept 201
done

say 'A queue table under autovacuum'
fsync=off
echo "INSERT INTO queue (job) SELECT '' FROM generate_series(1, 20)" >"$scratch/enqueue.sql"
echo 'DELETE FROM queue' >"$scratch/dequeue.sql"
use_cluster "size-$large"
configure "$large" fsync off
ask "$large" 'VACUUM ANALYZE;'
configure "$large" autovacuum on
alternate queue "$(sized 5 1)" work_queue "$large on" "$large off"
against_stock queue 'Slowest statement in 4 s on a queue table under autovacuum' "$large"
