# shellcheck shell=bash disable=SC2154
# Where buffers.fast_drop cannot help: very many partitions at once, and VACUUM's truncation.

# In two levels, because adding a partition takes time in proportion to its siblings.
branches=$(sized 100 5)
partitions=$((branches * 100))

# drop_partitions MEGABYTES SIDE: the time of the DROP, in a fresh copy of the database.
drop_partitions() {
	ask "$1" '\connect postgres' 'DROP DATABASE IF EXISTS copy;' \
		'CREATE DATABASE copy TEMPLATE partitioned STRATEGY file_copy;' '\connect copy' \
		"SET buffers.fast_drop = $2;"
	time_statement "$1" 'DROP TABLE parent'
}

# vacuum_emptied MEGABYTES SIDE: per table, for 100 tables.
vacuum_emptied() {
	local seconds

	ask "$1" "SET buffers.fast_drop = $2;" \
		"CALL bench.for_each(100, 'INSERT INTO emptied_%1\$s VALUES (1); DELETE FROM emptied_%1\$s');"
	time_statement "$1" "VACUUM $(seq --format=emptied_%g --separator=, 100)"
	seconds=$answer
	ask "$1" "SELECT sum(pg_relation_size(oid)) FROM pg_class WHERE relname LIKE 'emptied%';"
	((answer == 0)) || die "VACUUM did not truncate the tables"
	answer=$(calculate %g "$seconds / 100")
}

install_bench_build
find_shared_buffers_sizes

say "Creating $partitions partitions"
start_bench_cluster main max_locks_per_transaction=1024
sql "CALL bench.for_each(100, 'CREATE TABLE emptied_%s (n int)')" 'CREATE DATABASE partitioned'
PGDATABASE=partitioned sql <<SQL
CREATE TABLE parent (a int, b int) PARTITION BY LIST (a);
SELECT format('CREATE TABLE p_%1\$s PARTITION OF parent FOR VALUES IN (%1\$s) PARTITION BY LIST (b)', a)
FROM generate_series(1, $branches) a \\gexec
SELECT format('CREATE TABLE p_%1\$s_%2\$s PARTITION OF p_%1\$s FOR VALUES IN (%2\$s)', a, b)
FROM generate_series(1, $branches) a, generate_series(1, 100) b \\gexec
SQL

for size in $(printf '%s\n' 128 "${sizes[-1]}" | uniq); do
	stop_cluster main
	start_bench_cluster main "shared_buffers=${size}MB" max_locks_per_transaction=1024
	open_session "$size"

	say "VACUUM of emptied tables, $(size_name "$size")"
	alternate vacuum "$(sized 10 1)" vacuum_emptied "$size on" "$size off"
	compare "VACUUM truncating 1,000 emptied tables (still scans), $(size_name "$size"); per table" \
		"vacuum $size on" "vacuum $size off"

	say "DROP of $partitions partitions, $(size_name "$size")"
	first_round=1 alternate partitions "$(sized 6 1)" drop_partitions "$size on" "$size off"
	compare "DROP of $partitions partitions in one transaction, $(size_name "$size")" \
		"partitions $size on" "partitions $size off" "$no_loss"
	ask "$size" '\connect postgres'
done
