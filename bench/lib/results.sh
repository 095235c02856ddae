# shellcheck shell=bash disable=SC2154
# From samples to rows of results.  Part of bench.sh.
#
# Suites append lines of "series,round,value" to $samples.  A cluster that is not measured reads
# that file, computes with the functions of statistics.sql, and holds the rows.

samples=$scratch/samples.csv
statistics_cluster=lasting/statistics

# statistics [VARIABLE=VALUE...]: runs standard input in that cluster, with these psql variables.
statistics() {
	PGOPTIONS='' psql --host="$run_dir/$statistics_cluster" --port=5432 --username=postgres \
		--dbname=postgres --quiet --no-align --tuples-only --field-separator=, \
		--set=ON_ERROR_STOP=1 "${@/#/--set=}"
}

start_statistics() {
	local data=$run_dir/$statistics_cluster

	[[ ! -d $data ]] || return 0
	init_cluster "$statistics_cluster"
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$data'" 'fsync = off' 'jit = off' \
		'autovacuum = off' 'work_mem = 64MB' >>"$data/postgresql.conf"
	as_server pg_ctl start --silent --pgdata="$data" --log="$data.log"
	statistics "samples=$samples" <"$checkout/bench/lib/statistics.sql"
}

# begin_results PREFIX: from here on, rows belong to the suite that is PREFIX's last part, and plans
# go to PREFIX-plans.md.
begin_results() {
	table=$1
	: >"$samples"
	: >"$table-plans.md"
	start_statistics
}

# end_results: writes the suite's rows to PREFIX.csv, and its samples to PREFIX.samples.
end_results() {
	cp "$samples" "$table.samples"
	statistics "suite=${table##*/}" >"$table.csv" <<-'SQL'
		COPY (SELECT * FROM figures WHERE suite = :'suite' ORDER BY position) TO STDOUT (FORMAT csv, HEADER)
	SQL
}

# median_of SERIES
median_of() {
	statistics "series=$1" <<<"SELECT median_of(:'series')"
}

# median_ratio OURS BASELINE: of the baseline's sample over ours, round by round.
median_ratio() {
	statistics "ours=$1" "baseline=$2" <<<"SELECT ratio FROM ratio_of(:'ours', :'baseline')"
}

# markdown_table WITH_DETAILS SUITE...
markdown_table() {
	statistics "details=$1" "suites=${*:2}" <<<"SELECT markdown_table(string_to_array(:'suites', ' '), :'details')"
}

# add_geometric_mean SERIES PART...: a series of the geometric mean of those, in each round that it
# does not have yet.
add_geometric_mean() {
	local IFS=,

	statistics "mean=$1" "parts=${*:2}" >>"$samples" <<-'SQL'
		SELECT :'mean', round, exp(avg(ln(value))) FROM samples
		WHERE series = ANY (string_to_array(:'parts', ','))
			AND round NOT IN (SELECT round FROM samples WHERE series = :'mean')
		GROUP BY round
	SQL
}

# add_share NAME [SIDE]: the series "NAME share SIDE", the time of "NAME on" as a share of that of
# "NAME SIDE", in each round that it does not have yet.  SIDE is "off" by default.
add_share() {
	statistics "share=$1 share ${2:-off}" "on=$1 on" "side=$1 ${2:-off}" >>"$samples" <<-'SQL'
		SELECT :'share', round, ratio FROM ratios(:'side', :'on')
		WHERE round NOT IN (SELECT round FROM samples WHERE series = :'share')
	SQL
}

# calculate FORMAT EXPRESSION: arithmetic with fractions, which the shell lacks.
calculate() {
	awk "BEGIN { printf \"$1\", ($2) }"
}

# holds CONDITION
holds() {
	awk "BEGIN { exit !($1) }"
}

# readable VALUE [UNIT]: seconds get a unit that suits them.
readable() {
	statistics "value=$1" "unit=${2:-s}" <<<"SELECT readable(:'value', :'unit')"
}

# add_figure WORK COLUMNS QUERY [VARIABLE=VALUE...]: stores and prints a row, whose COLUMNS come from
# QUERY.  With detail=true in front of any function that reports, the manual leaves the row out.
add_figure() {
	statistics "suite=${table##*/}" "work=$1" "${@:4}" >&2 <<-SQL
		INSERT INTO figures (major, suite, work, detail, $2)
		SELECT $pg_major, :'suite', :'work', ${detail:-false}, * FROM ($3) figure
		RETURNING '   ' || readable(figures)
	SQL
}

# compare WORK OURS BASELINE [FLOOR [UNIT [CONTROL [REMARK]]]]: reports two series, and the median
# of their ratios.  CONTROL is a series that ran the same code as BASELINE.
compare() {
	add_figure "$1" 'unit, ours, baseline, ratio, low, high, control, bound, verdict' "
		SELECT :'unit', median_of(:'ours'), median_of(:'baseline'), ratio, low, high,
			(SELECT ratio FROM ratio_of(:'control', :'baseline') WHERE :'control' <> ''), floor::text,
			concat_ws(', ', CASE WHEN ratio < floor THEN 'MISSED' END, nullif(:'remark', ''))
		FROM ratio_of(:'ours', :'baseline'), CAST(nullif(:'floor', '') AS numeric) floor" \
		"ours=$2" "baseline=$3" "floor=${4:-}" "unit=${5:-s}" "control=${6:-}" "remark=${7:-}"
}

# report WORK VALUE UNIT [BOUND]: a figure with no baseline.  BOUND is "<= N" or ">= N".
report() {
	local verdict=

	if [[ -n ${4:-} ]] && ! holds "$2 $4"; then verdict=MISSED; fi
	add_figure "$1" 'ours, unit, bound, verdict' \
		"SELECT :'value'::float8, :'unit', nullif(:'bound', ''), :'verdict'" \
		"value=$2" "unit=$3" "bound=${4:-}" "verdict=$verdict"
}

# report_skipped WORK REASON
report_skipped() {
	add_figure "$1" verdict "SELECT 'skipped: ' || :'reason'" "reason=$2"
}

# report_failed WORK REASON: bench/run fails in the end.
report_failed() {
	add_figure "$1" verdict "SELECT 'FAILED: ' || :'reason'" "reason=$2"
}

# until_clear OURS BASELINE FLOOR COMMAND...: runs a command that adds samples to both series, and
# runs it up to twice more while FLOOR lies within the interval of their ratio, on either side.
until_clear() {
	local timing_pass

	for timing_pass in 0 1 2; do
		"${@:4}"
		if [[ -z $3 ]] || $quick || ((timing_pass == 2)); then return; fi
		[[ $(statistics "ours=$1" "baseline=$2" "floor=$3" <<<"
			SELECT :floor BETWEEN low AND high FROM ratio_of(:'ours', :'baseline')") == t ]] || return 0
	done
}
