# shellcheck shell=bash disable=SC2154
# Where buffers.fast_drop has little to gain: many partitions at once, for which one scan is enough.
# At 16GB these are about as many as it still looks up.

# In two levels, because adding a partition takes time in proportion to its siblings.
branches=$(sized 10 2)
partitions=$((branches * 100))

# drop_partitions SESSION SIDE: the time of the DROP, in a fresh copy of the database.
drop_partitions() {
	ask "$1" '\connect postgres' 'DROP DATABASE IF EXISTS copy;' \
		'CREATE DATABASE copy TEMPLATE partitioned STRATEGY file_copy;' '\connect copy' \
		"SET buffers.fast_drop = $2;"
	time_statement "$1" 'DROP TABLE parent'
}

install_bench_build
find_shared_buffers_sizes

size=${sizes[-1]}
start_bench_cluster main "shared_buffers=${size}MB" max_locks_per_transaction=1024
sql 'CREATE DATABASE partitioned'
PGDATABASE=partitioned sql <<SQL
CREATE TABLE parent (a int, b int) PARTITION BY LIST (a);
SELECT format('CREATE TABLE p_%1\$s PARTITION OF parent FOR VALUES IN (%1\$s) PARTITION BY LIST (b)', a)
FROM generate_series(1, $branches) a \\gexec
SELECT format('CREATE TABLE p_%1\$s_%2\$s PARTITION OF p_%1\$s FOR VALUES IN (%2\$s)', a, b)
FROM generate_series(1, $branches) a, generate_series(1, 100) b \\gexec
SQL

open_session main
first_round=1 alternate partitions "$(sized 7 1)" drop_partitions "main "{on,off}
compare "DROP of $partitions partitions in one transaction, $(size_name "$size"), fsync off" \
	"partitions main "{on,off}
