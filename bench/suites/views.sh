# shellcheck shell=bash disable=SC2154
# The views of a full pool, against the same aggregates over pg_buffercache at that size.

size=$(sized 8192 128)
name=$(size_name "$size")
tables=256

declare -A queries=(
	[summary ours]='SELECT * FROM buffers.summary'
	[summary baseline]='SELECT count(*), count(relfilenode), count(*) FILTER (WHERE pinning_backends > 0),
		count(*) FILTER (WHERE isdirty) FROM pg_buffercache'
	[summary function]='SELECT * FROM pg_buffercache_summary()'
	[relations ours]='SELECT * FROM buffers.relations'
	[relations baseline]='SELECT reldatabase, reltablespace, relfilenode,
		pg_filenode_relation(reltablespace, relfilenode), count(*)
		FROM pg_buffercache WHERE relfilenode IS NOT NULL GROUP BY 1, 2, 3'
)

# run_query VIEW SIDE
run_query() {
	time_statement main "${queries[$1 $2]}"
}

# memory_of QUERY: the kilobytes by which it makes a new backend grow.  It may write no file.
memory_of() {
	local field="substring(pg_read_file('/proc/self/status') FROM 'VmPeak:\s*(\d+)')::bigint"

	sql <<-SQL | tail -n 1
		SET temp_file_limit = 0;
		SELECT $field AS before \\gset
		$1;
		SELECT $field - :before;
	SQL
}

if ! machine_holds $((2 * size)); then
	report_skipped "Views of a full $name pool" 'not enough memory'
	return 0
fi
if (($(df --block-size=M --output=avail "$scratch" | tr -dc 0-9) < size * 5 / 4)); then
	report_skipped "Views of a full $name pool" 'not enough disk space'
	return 0
fi

install_bench_build
start_bench_cluster main "shared_buffers=$name" "buffers.size=$name" work_mem=4MB
say "Filling $name of shared_buffers and of the pool with $tables tables"
sql >/dev/null <<SQL
CREATE EXTENSION pg_buffercache;
CALL bench.for_each($tables, \$\$
	CREATE TABLE t_%1\$s (filler char(500)) WITH (fillfactor = 10);
	INSERT INTO t_%1\$s SELECT '' FROM generate_series(1, $size * 128 / $tables) \$\$);
VACUUM;
CALL bench.for_each($tables, \$\$ SELECT buffers.prewarm('t_%1\$s') \$\$);
SQL
[[ $(sql 'SELECT used = frames FROM buffers.summary') == t ]] || die "the pool is not full"

open_session main
for view in summary relations; do
	say "buffers.$view"
	alternate view "$(sized 9 2)" run_query "$view ours" "$view baseline"
	compare "buffers.$view of a full $name pool, against pg_buffercache" \
		"view $view ours" "view $view baseline" 10
	kilobytes=$(memory_of "${queries[$view ours]}")
	report "Memory for buffers.$view, with work_mem = 4MB" "$kilobytes" kB '<= 4096'
done

work="buffers.summary of a full $name pool, against pg_buffercache_summary()"
if ((pg_major >= 16)); then
	alternate short "$(sized 9 2)" run_query 'summary ours' 'summary function'
	compare "$work" 'short summary ours' 'short summary function'
else
	report_skipped "$work" 'PostgreSQL 15 lacks it'
fi
