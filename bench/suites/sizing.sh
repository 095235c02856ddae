# shellcheck shell=bash disable=SC2154
# buffers.sizing against what the same work reads after a restart at other sizes.  These are counts
# of all that the server reads in the database, whether or not the curve sees it.

# shellcheck source=bench/lib/reads.sh
source "$checkout/bench/lib/reads.sh"

# So small a server has a small sample, and so the largest errors.
present_mb=$(sized 16 8)
buffers=$((present_mb * 128))

# The table has six times as many pages, of one row each.
rows=$((6 * buffers))

# lookups RANK [DIVISOR]: reads 15 rows by key for each buffer.  RANK is an expression of the
# random numbers "a" and "b".  Rows of neighbouring ranks are on unrelated pages.
lookups() {
	echo "SELECT sum((SELECT length(filler) FROM ranked WHERE rank = floor($1)::int))
		FROM (SELECT random() a, random() b FROM generate_series(1, $((15 * buffers / ${2:-1})))) draws"
}

two_level="CASE WHEN a < 0.8 THEN b * 1.25 * $buffers ELSE b * $rows END"

# run_statements SEED: for measure_curve.
run_statements() {
	sql "SELECT setseed($1 / 10.0)" "${statements[@]}" >/dev/null
}

# run_web SEED: likewise.
run_web() {
	run_web_requests "$buffers" "$1"
}

# measure_curve WORK FUNCTION: at each size, runs the work once to warm the cache and once to count.
measure_curve() {
	local size factor ratio real error=0
	local -A reads

	wanted "Sizing: $1" || return 0
	for size in $((present_mb / 2)) $((present_mb * 2)) $((present_mb * 4)) "$present_mb"; do
		stop_cluster main
		start_bench_cluster main "shared_buffers=${size}MB"
		"$2" 1
		sql 'SELECT buffers.reset_stats()' >/dev/null
		reads[$size]=$(count_server_reads "$2" 2)
	done
	while IFS=, read -r factor size ratio; do
		[[ -n $ratio ]] || die "the curve has no figures: $1"
		real=$(calculate %.3f "${reads[$size]} / ${reads[$present_mb]}")
		detail=true report "Sizing: $1, at $factor times the size, where $real is right" "$ratio" predicted
		if holds "($ratio - $real) ^ 2 > $error ^ 2"; then error=$(calculate %.3f "sqrt(($ratio - $real) ^ 2)"); fi
	done < <(sql 'SELECT factor, bytes >> 20, read_ratio FROM buffers.sizing WHERE factor IN (0.5, 2, 4)')
	report "Sizing: $1, largest error" "$error" 'of read_ratio' '<= 0.1'
}

install_bench_build
start_bench_cluster main shared_buffers=256MB
sql >/dev/null <<SQL
SELECT setseed(0);
CREATE TABLE ranked (rank int PRIMARY KEY, filler char(500)) WITH (fillfactor = 10);
INSERT INTO ranked SELECT rank, '' FROM generate_series(0, $rows - 1) rank ORDER BY random();
CREATE TABLE small WITH (fillfactor = 10) AS SELECT * FROM ranked LIMIT 0.4 * $buffers;
CREATE TABLE large WITH (fillfactor = 10) AS SELECT * FROM ranked LIMIT 2 * $buffers;
VACUUM (FREEZE, ANALYZE);
SQL

statements=("$(lookups "a * $rows")")
measure_curve 'uniform access' run_statements
statements=("$(lookups "(a * (($rows + 1) ^ 0.1 - 1) + 1) ^ 10 - 1")")
measure_curve 'skewed access' run_statements
statements=("$(lookups "$two_level")")
measure_curve 'two-level access' run_statements

# The server gives "small" a ring up to the present size, and "large" at all four.
statements=()
for _ in 1 2 3; do
	statements+=("$(lookups "$two_level" 3)" 'SELECT count(*) FROM small' 'SELECT count(*) FROM large')
done
measure_curve 'two-level access and large sequential scans' run_statements

if wanted 'Sizing: the web application'; then
	scale=$((present_mb / 8))
	sql 'DROP TABLE ranked, small, large'
	load_workload web
	measure_curve 'the web application' run_web
fi
