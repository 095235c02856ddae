# shellcheck shell=bash disable=SC2154
# Telling a few percent from noise: one client shares one core with its backend, and changes sides
# before every transaction.  Part of bench.sh.
#
# The side of each transaction is drawn from $sides.  A side's sample is its median in a round of
# $round_seconds.  To compare clusters too, list them in $servers: each gets a client, and the
# clients take turns on that core.

# "control" has the setting of "off".  Both settings run equally often, so that neither has the
# warmer caches.
sides=(on on off control)

# Only the current cluster.
servers=('')

# The last and the first core that we may use.
core=$(taskset --cpu-list --pid $$ | grep -oE '[0-9]+$')
# shellcheck disable=SC2034
other_core=$(taskset --cpu-list --pid $$ | grep -oP ': \K[0-9]+')

warm_up_seconds=1
round_seconds=0.25

# switch_to SIDE: prints the statement.
switch_to() {
	case $1 in
	on) echo 'SET buffers.lookups = on;' ;;
	off | control) echo 'SET buffers.lookups = off;' ;;
	*) die "there is no side \"$1\"" ;;
	esac
}

# pin_session SESSION [CORE]: puts psql and its backend on one core.
pin_session() {
	ask "$1" 'SELECT pg_backend_pid();'
	ask "$1" "\\! for pid in $answer \$PPID; do taskset --cpu-list --pid ${2:-$core} \$pid; done"
}

# side_drawn NUMBER: prints an expression, valid in pgbench and in SQL, for the index in $sides of the
# transaction with that number.  pgbench cannot log a variable, so the draw is made twice.  Cubes
# modulo a prime leave each side as likely after any other.
side_drawn() {
	local prime=2147483647

	echo "($1) * ($1) % $prime * ($1) % $prime * 1103515245 % $prime % ${#sides[@]}"
}

# switching_script FILE: that pgbench script, with a transaction that changes sides before each of
# its own.  Where the sides must not share a table, {side} in FILE stands for the index in $sides.
switching_script() {
	local body number

	body=$(<"$1")
	cat <<-SCRIPT
		\\set turn :turn + 1
		\\if :turn = 1
		SELECT pg_backend_pid() AS backend \\gset
		\\shell taskset --cpu-list --pid $core :backend
		${prologue:-}
		\\endif
		\\if :turn % 2 = 1
		\\set side $(side_drawn '(:turn + 1) / 2')
	SCRIPT
	for number in "${!sides[@]}"; do
		printf '%s\n' "\\if :side = $number" "$(switch_to "${sides[number]}")" '\endif'
	done
	if [[ $body == *'{side}'* ]]; then
		for number in "${!sides[@]}"; do
			printf '%s\n' "\\elif :side = $number" "${body//'{side}'/$number}"
		done
	else
		printf '%s\n' '\else' "$body"
	fi
	printf '%s\n' '\endif'
}

# share_core SECONDS PID...: for that long, lets only one of these processes run at a time, for a
# tenth of a second each.  The one transaction that a stop interrupts does not move a median.
share_core() (
	local pids=("${@:2}") turn

	trap 'kill -CONT "${pids[@]}" 2>/dev/null || true' EXIT
	for ((turn = 0; turn < $1 * 10; turn++)); do
		kill -STOP "${pids[@]}" 2>/dev/null || true
		kill -CONT "${pids[turn % ${#pids[@]}]}" 2>/dev/null || true
		sleep 0.1
	done
)

# run_clients NAME SECONDS CLIENT READER [ARGUMENT...]: gives each of $servers that many seconds
# after its warm-up, and adds the series of round_medians() in statistics.sql, whose NAME is followed
# by the server's.  The function CLIENT takes a series' name, the seconds to run, a prefix for its
# log and the ARGUMENTs, and must exec the client.  READER takes that name and the log.
run_clients() {
	local count=${#servers[@]} logs=$scratch/clients server seconds pids=() pid

	if $quick; then local warm_up_seconds=1 round_seconds=1; fi
	seconds=$(((warm_up_seconds + $2) * count))
	rm -rf "$logs"
	mkdir "$logs"
	for server in "${servers[@]}"; do
		PGHOST=${server:+$run_dir/}${server:-$PGHOST} \
			"$3" "$1${server:+ $server}" "$seconds" "$logs/log-$server" "${@:5}" &>>"$logs/output" &
		pids+=($!)
	done
	if ((count > 1)); then share_core "$seconds" "${pids[@]}"; fi
	for pid in "${pids[@]}"; do wait "$pid" || die "a client failed: $(<"$logs/output")"; done

	for server in "${servers[@]}"; do "$4" "$1${server:+ $server}" "$logs/log-$server".*; done
	statistics >>"$samples" <<-SQL
		SELECT * FROM round_medians($warm_up_seconds * $count, $round_seconds * $count);
		TRUNCATE transactions;
	SQL
}

# pgbench_client NAME SECONDS LOG OPTION...: for run_clients.
pgbench_client() {
	exec taskset --cpu-list "$core" pgbench --no-vacuum --protocol=prepared --scale="$scale" \
		--define=turn=0 --random-seed=2 --time="$2" --log --log-prefix="$3" "${@:4}"
}

# read_pgbench_log NAME LOG: for run_clients.  The odd transactions are those that change sides.
read_pgbench_log() {
	statistics "name=$1" "log=$2" "sides=${sides[*]}" <<-SQL
		CREATE TEMP TABLE log (client int, turn bigint, time int, script int, second float8, microsecond float8);
		COPY log FROM :'log' (DELIMITER ' ');
		INSERT INTO transactions
		SELECT :'name', split_part(:'sides', ' ', 1 + ($(side_drawn 'turn / 2'))::int), script,
			second + microsecond / 1e6, time
		FROM log WHERE turn % 2 = 0;
	SQL
}

# switch_pgbench NAME SECONDS SCRIPT[@WEIGHT]...: runs them with -M prepared at $scale.
switch_pgbench() {
	local scripts=("${@:3}") options=() number script

	for number in "${!scripts[@]}"; do
		script=${scripts[number]}
		[[ $script =~ @[0-9]+$ ]] || script+=@1
		switching_script "${script%@*}" >"$scratch/script-$number"
		options+=("--file=$scratch/script-$number@${script##*@}")
	done
	run_clients "$1" "$2" pgbench_client read_pgbench_log "${options[@]}"
}

# sysbench_client NAME SECONDS LOG SCRIPT: for run_clients.
sysbench_client() {
	local side switches=

	for side in "${sides[@]}"; do switches+="$side $(switch_to "$side")"$'\n'; done
	sysbench_command
	NAME=$1 TIMES=$3.csv SCRIPT=$4 SIDES=$switches CORE=$core exec taskset --cpu-list "$core" \
		"${sysbench[@]}" --rand-seed=4 --time="$2" "$checkout/bench/lib/switching.lua" run
}

# read_sysbench_log NAME LOG: for run_clients.
read_sysbench_log() {
	statistics "log=$2" <<<"COPY transactions FROM :'log' (FORMAT csv)"
}

# switch_sysbench NAME SECONDS SCRIPT: runs one of sysbench's own scripts.
switch_sysbench() {
	run_clients "$1" "$2" sysbench_client read_sysbench_log "$3"
}

# compare_sides WORK NAME [FLOOR [REMARK]]: "NAME on" against "NAME off", with "NAME control".
compare_sides() {
	compare "$1" "$2 on" "$2 off" "${3:-}" s "$2 control" "${4:-}"
}

# measure_script WORK SCRIPT SECONDS [FLOOR]: checks, times and reports one pgbench script.
measure_script() {
	local name=${1//,/}

	wanted "$1" || return 0
	open_data
	check_script "$1" "$2"
	until_clear "$name "{on,off} "${4:-}" switch_pgbench "$name" "$(run_length "$3")" "$2"
	compare_checked "$1" "$name" "${4:-}"
}
