# shellcheck shell=bash disable=SC2154
# What a workload really does: its plans, its answers, and whether it is served.  Part of bench.sh.

# explained COMMAND...: runs a client, and prints the statement and the plan of all that it sends.
explained() {
	local logged

	logged=$(wc --bytes <"$PGDATA.log")
	PGOPTIONS="${PGOPTIONS:-} -c session_preload_libraries=auto_explain
		-c auto_explain.log_min_duration=0 -c auto_explain.log_format=json" quietly "$@"
	tail --bytes=+$((logged + 1)) "$PGDATA.log"
}

# check_answers WORK: reads what "explained" printed, and runs its queries with lookups off and on,
# under one snapshot.  Sets $checked to their number, and $served to the scans served in them.
check_answers() {
	local queries=$scratch/queries answers=$scratch/answers before

	sed -nE 's/\\[nt]/ /g; s/^\s*"Query Text": " *((SELECT|WITH) .*[^;]);?",$/\1;/p' >"$queries"
	[[ -s $queries ]] || die "there is no query to check: $1"
	before=$(counter lookups)
	sql <<-SQL
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		SET buffers.lookups = off;
		\\o '$answers.off'
		\\i '$queries'
		SET buffers.lookups = on;
		\\o '$answers.on'
		\\i '$queries'
		COMMIT;
	SQL
	[[ -s $answers.off ]] || die "no query returned a row: $1"
	diff "$answers".{off,on} >&2 || die "the answers differ with lookups off and on: $1"
	served=$(($(counter lookups) - before))
	checked=$(wc --lines <"$queries")
}

# record_plans WORK: reads what "explained" printed, and notes its scans and joins.  Only the later
# half counts, because a prepared statement's first plans need not be its lasting one.  Call
# check_answers first.
record_plans() {
	local nodes

	nodes=$(awk -F'"' '
		$2 == "Query Text" { statements++ }
		$2 == "Node Type" { node[++n] = $4; statement[n] = statements }
		$2 == "Parallel Aware" && /true/ { node[n] = "Parallel " node[n] }
		$2 == "Scan Direction" && $4 == "Backward" { node[n] = node[n] " Backward" }
		END {
			for (i = 1; i <= n; i++)
				if (statement[i] > statements / 2 && node[i] ~ /Scan|Join|Loop|Bitmap|Memoize|Append/ &&
					!seen[node[i]]++)
					printf "%s%s", found++ ? ", " : "", node[i]
		}')
	if [[ ! -s $table-plans.md ]]; then
		printf '\n%s\n%s\n' '| Work | Scans and joins that the planner chose | Served scans per query |' \
			'|---|---|--:|' >"$table-plans.md"
	fi
	echo "| $1 | $nodes | $(calculate %.1f "$served / $checked") |" >>"$table-plans.md"
}

# explained_script SCRIPT OPTION...: of a pgbench script at $scale.
explained_script() {
	explained pgbench --no-vacuum --scale="$scale" --random-seed=1 --file="$1" "${@:2}"
}

# check_script_answers WORK SCRIPT
check_script_answers() {
	explained_script "$2" --transactions=5 >"$scratch/explained"
	check_answers "$1" <"$scratch/explained"
}

# check_script WORK SCRIPT: answers and plans of a script that is to be run with -M prepared.
check_script() {
	check_script_answers "$1" "$2"
	explained_script "$2" --transactions=12 --protocol=prepared | record_plans "$1"
}

# check_query WORK QUERY: of a query that is planned anew each time.
check_query() {
	explained sql "$2" >"$scratch/explained"
	check_answers "$1" <"$scratch/explained"
	record_plans "$1" <"$scratch/explained"
}

# expect_served WORK: fails the suite, though it goes on, if the last check found no served scan.
expect_served() {
	((served > 0)) || report_failed "$1" 'no scan was served'
}
