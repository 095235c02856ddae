# shellcheck shell=bash disable=SC2154
# Three ways to let the sides of a comparison take turns.  Part of bench.sh.
#
# Each appends lines of "series,round,seconds per operation" to $samples.  The order of the
# sides is reversed in every other round.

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
			if ((round > 0)); then echo "$name $side,$round,$answer" >>"$samples"; fi
		done
	done
	show_progress ''
}

show_progress() {
	if [[ -t 2 ]]; then printf '   %s\e[K\r' "$1" >&2; fi
}

# add_turn SERIES CLIENTS SECONDS CALL: one side for take_turns.  CALL is SQL that works from
# time $1 until time $2, and returns its operations per second.
add_turn() {
	psql --quiet --set=ON_ERROR_STOP=1 --set=series="$1" --set=clients="$2" --set=seconds="$3" \
		--set=call="$4" <<<"INSERT INTO bench.turns (series, clients, length, call)
			VALUES (:'series', :clients, make_interval(secs => :seconds), :'call')"
}

# take_turns ROUNDS: runs the added turns.  The clients of a turn start and end together, and
# its sample is the inverse of their joint rate.
take_turns() {
	local rates=$scratch/rates clients client pids=() pid

	clients=$(sql 'SELECT max(clients) FROM bench.turns')
	sql "SELECT bench.expect_clients($clients)" >/dev/null
	for ((client = 1; client <= clients; client++)); do
		# The others would wait for ever for a client that has failed.
		sql "SELECT * FROM bench.take_turns($client, $1)" >"$rates.$client" ||
			{ sql 'SELECT bench.cancel_turns()' >/dev/null && false; } &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || die "a client failed"; done

	awk -F, '{ rate[$1 "," $2] += $3 } END { for (turn in rate) print turn "," 1 / rate[turn] }' \
		"$rates".* | sort --version-sort >>"$samples"
	rm "$rates".*
	sql 'DELETE FROM bench.turns'
}

# alternate_pgbench NAME ROUNDS TRANSACTIONS SWITCH SCRIPT [OPTION...]: one pgbench client runs
# SCRIPT with -M prepared, and changes sides after every TRANSACTIONS by running the statement
# SWITCH, in which :side is 1 or 0.  The series are "NAME on" and "NAME off".  Times come from
# pgbench's log, less each transaction that switched.
alternate_pgbench() {
	local name=$1 rounds=$2 length=$3 log=$scratch/pgbench-log

	cat >"$scratch/script" <<-SCRIPT
		\\if :done % $length = 0
		\\set side (:done / $length + 1) / 2 % 2
		$4;
		\\endif
		\\set done :done + 1
		$5
	SCRIPT
	quietly pgbench --no-vacuum --protocol=prepared --file="$scratch/script" --define=done=0 \
		--transactions=$((2 * (rounds + 1) * length)) --random-seed=1 --log --log-prefix="$log" \
		"${@:6}"
	awk -v name="$name" -v n="$length" '
		(NR - 1) % n == 0 { seconds = $5; microseconds = $6 }
		NR % n == 0 && NR > 2 * n {
			turn = NR / n - 1
			print name (int((turn + 1) / 2) % 2 ? " on," : " off,") int(turn / 2) "," \
				($5 - seconds + ($6 - microseconds) / 1e6) / (n - 1)
		}' "$log".* >>"$samples"
	rm "$log".*
}
