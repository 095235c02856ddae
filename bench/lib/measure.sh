# shellcheck shell=bash disable=SC2154,SC2034
# Lasting sessions, and letting the sides of a comparison take turns in them.  Part of bench.sh.
#
# This is for statements that take milliseconds, or that need more than one core.  It appends
# lines of "series,round,seconds" to $samples.  The order of the sides is reversed in every other round.

declare -A session_input session_output

# open_session NAME: a lasting connection to the current cluster.  A new backend pays a page
# fault for each page of shared memory that it touches, which would drown a short measurement.
open_session() {
	local pipe=$run_dir/$1.session input output

	mkfifo "$pipe.in" "$pipe.out"
	sql <"$pipe.in" >"$pipe.out" &
	exec {input}>"$pipe.in" {output}<"$pipe.out"
	rm "$pipe.in" "$pipe.out"
	session_input[$1]=$input
	session_output[$1]=$output
}

# close_session NAME
close_session() {
	local input=${session_input[$1]} output=${session_output[$1]}

	printf '%s\n' '\quit' >&"$input"
	exec {input}>&- {output}<&-
}

# tell SESSION LINE...: sends the lines to psql, and does not wait.
tell() {
	printf '%s\n' "${@:2}" >&"${session_input[$1]}"
}

# ask SESSION [LINE...]: sends the lines to psql, and leaves its last line of output in $answer.
ask() {
	local line

	answer=
	tell "$@" '\echo END'
	while read -r line <&"${session_output[$1]}"; do
		[[ $line != END ]] || return 0
		answer=$line
	done
	die "failed: ${*:2}"
}

# time_statement SESSION STATEMENT: leaves in $answer the seconds that psql waited for it.
time_statement() {
	ask "$1" '\timing on' "$2;" '\timing off'
	[[ $answer =~ ^Time:\ ([0-9.]+)\ ms ]] || die "psql gave no time for: $2"
	answer=${BASH_REMATCH[1]}e-3
}

# alternate NAME ROUNDS FUNCTION SIDE...: in each round, calls FUNCTION with the words of each
# side.  It can read $round, and leaves a sample of the series "NAME SIDE" in $answer.  Round 0,
# if $first_round allows it, warms up and is not kept.
alternate() {
	local name=$1 rounds=$2 function=$3 sides=("${@:4}") round turn side words

	for ((round = ${first_round:-0}; round <= rounds; round++)); do
		show_progress "round $round of $rounds"
		for turn in "${!sides[@]}"; do
			side=${sides[round % 2 ? turn : -1 - turn]}
			read -ra words <<<"$side"
			"$function" "${words[@]}"
			add_sample "$name $side" "$answer"
		done
	done
	show_progress ''
}

# add_sample SERIES VALUE: in the current round of alternate.  Each pass of until_clear has its own.
add_sample() {
	if ((round > 0)); then echo "$1,$((${timing_pass:-0} * 100000 + round)),$2" >>"$samples"; fi
}

show_progress() {
	if [[ -t 2 ]]; then printf '   %s\e[K\r' "$1" >&2; fi
}

# time_query SESSION SIDE: for alternate, runs $query on that side.
time_query() {
	ask "$1" "$(switch_to "$2")"
	time_statement "$1" "$query"
}

# warm_query SESSION: repeats $query, served, until a backend has touched its pages and hot ones have
# their copies.  One run is too few for a short query.
warm_query() {
	time_together "$query" 0.2 on "$1"
}

# measure_query WORK QUERY ROUNDS [FLOOR]: checks, times and reports a query that is planned anew
# each time, and may use every core.  The series are "WORK main SIDE", less WORK's commas.
measure_query() {
	local name=${1//,/} query=$2

	wanted "$1" || return 0
	open_data
	check_query "$1" "$query"
	open_session main
	warm_query main
	first_round=1 until_clear "$name main "{on,off} "${4:-}" \
		alternate "$name" "$(run_length "$3")" time_query 'main '{on,off,control}
	close_session main
	compare_checked "$1" "$name main" "${4:-}"
}

# time_together QUERY SECONDS SIDE SESSION...: the sessions repeat the query at once.  Leaves in
# $answer the inverse of their joint rate, and in $write_rate that of transactions that wrote.
time_together() {
	local session switch rate=0

	switch=$(switch_to "$3")
	for session in "${@:4}"; do
		tell "$session" "$switch" "CALL bench.read_for(\$\$$1\$\$, '$2 s', NULL, NULL);"
	done
	for session in "${@:4}"; do
		ask "$session"
		rate+=" + ${answer%,*}"
	done
	write_rate=${answer#*,}
	answer=$(calculate %g "1 / ($rate)")
}
