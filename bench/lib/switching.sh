# shellcheck shell=bash disable=SC2154
# Telling a few percent from noise: one client shares one core with its backend, and changes sides
# before every transaction.  Part of bench.sh.
#
# The side of each transaction is drawn from $sides.  A round is one second, and a side's sample is
# its median in that second.

# "control" has the setting of "off".  Both settings run equally often, so that neither has the
# warmer caches.
sides=(on on off control)

# The last one that we may use.
core=$(taskset --cpu-list --pid $$ | grep -oE '[0-9]+$')

warm_up_seconds=2

# switch_to SIDE: prints the statement.  A number is a value of buffers.parts.
switch_to() {
	case $1 in
	on) echo 'SET buffers.lookups = on;' ;;
	off | control) echo 'SET buffers.lookups = off;' ;;
	*) echo "SELECT set_config('buffers.lookups', 'on', false), set_config('buffers.parts', '$1', false);" ;;
	esac
}

# pin_session SESSION: puts psql and its backend on one core.
pin_session() {
	ask "$1" 'SELECT pg_backend_pid();'
	ask "$1" "\\! for pid in $answer \$PPID; do taskset --cpu-list --pid $core \$pid; done"
}

# switching_script FILE: that pgbench script, with a transaction that changes sides before each of
# its own.  pgbench cannot log a variable, so switch_pgbench repeats the draws.
switching_script() {
	local number

	cat <<-SCRIPT
		\\set turn :turn + 1
		\\if :turn = 1
		SELECT pg_backend_pid() AS backend \\gset
		\\shell taskset --cpu-list --pid $core :backend
		\\endif
		\\if :turn % 2 = 1
		\\set draw :draw * 48271 % 2147483647
		\\if false
	SCRIPT
	for number in "${!sides[@]}"; do
		printf '%s\n' "\\elif :draw % ${#sides[@]} = $number"
		switch_to "${sides[number]}"
	done
	printf '%s\n' '\endif' '\else' "$(<"$1")" '\endif'
}

# switch_pgbench NAME ROUNDS SCRIPT[@WEIGHT]...: runs them with -M prepared at $scale.
switch_pgbench() {
	local scripts=("${@:3}") log=$scratch/pgbench-log options=() number script

	for number in "${!scripts[@]}"; do
		script=${scripts[number]}
		[[ $script =~ @[0-9]+$ ]] || script+=@1
		switching_script "${script%@*}" >"$scratch/script-$number"
		options+=("--file=$scratch/script-$number@${script##*@}")
	done
	quietly taskset --cpu-list "$core" pgbench --no-vacuum --protocol=prepared --scale="$scale" \
		--define={turn=0,draw=1} --random-seed=2 --time=$((warm_up_seconds + $2)) \
		--log --log-prefix="$log" "${options[@]}"
	awk -v sides="${sides[*]}" '
		BEGIN { count = split(sides, side); draw = 1 }
		NR == 1 { start = $5 + $6 / 1e6 }
		NR % 2 { draw = draw * 48271 % 2147483647; next }
		{ print int($5 + $6 / 1e6 - start), side[draw % count + 1], $4, $3 }' "$log".* |
		add_medians "$1" "$2"
	rm "$log".*
}

# add_medians NAME ROUNDS: reads lines of "second side script microseconds".  Adds the series
# "NAME SCRIPT SIDE" for each script's number, and "NAME SIDE" for their mean by frequency.
add_medians() {
	sort --key=1,1n --key=2,2 --key=3,3n --key=4,4n |
		awk -v name="$1" -v rounds="$2" -v warm_up="$warm_up_seconds" '
			# A whole microsecond is 3% of a short statement, so ties are spread over theirs.
			function finish(middle, first, last) {
				if (n == 0) return
				middle = time[first = last = int((n + 1) / 2)]
				while (first > 1 && time[first - 1] == middle) first--
				while (last < n && time[last + 1] == middle) last++
				median[group] = (middle - 0.5 + (n / 2 - first + 1) / (last - first + 1)) / 1e6
				n = 0
			}
			{ round = $1 - warm_up + 1 }
			round < 1 || round > rounds { next }
			group != round SUBSEP $2 SUBSEP $3 { finish() }
			{ group = round SUBSEP $2 SUBSEP $3; time[++n] = $4; sides[$2]; runs[$3]++; total++ }
			END {
				finish()
				for (round = 1; round <= rounds; round++) for (side in sides) {
					mean = missing = 0
					for (script in runs) {
						if (!((round, side, script) in median)) { missing = 1; continue }
						print name " " script " " side "," round "," median[round, side, script]
						mean += median[round, side, script] * runs[script] / total
					}
					if (!missing) print name " " side "," round "," mean
				}
			}' >>"$samples"
}

# compare_sides WORK NAME [TARGET]: "NAME on" against "NAME off".  Beside a small difference stands
# the control: what the same method gives with one setting on both sides.
compare_sides() {
	local work=$1 ratio control

	ratio=$(median_ratio "$2 on" "$2 off")
	if holds "$ratio < 1.2"; then
		control=$(median_ratio "$2 control" "$2 off")
		work+=" (control $(readable_ratio "$control"))"
	fi
	compare "$work" "$2 on" "$2 off" "${3:-}"
}

# measure_script WORK SCRIPT ROUNDS [TARGET]: checks, times and reports one pgbench script.
measure_script() {
	local name=${1//,/}

	say "$1"
	check_script "$1" "$2"
	expect_served "$1"
	switch_pgbench "$name" "$(sized "$3" 1)" "$2"
	compare_sides "$1" "$name" "${4:-}"
}
