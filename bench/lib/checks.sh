# shellcheck shell=bash disable=SC2154
# What a workload really does: its plans, its answers, and whether it is served.  Part of bench.sh.
#
# A row can set these in front of the function that measures it:
#
#   plan             a regular expression that the list of its scans and joins must match
#   prologue         statements for the start of each of its sessions
#   may_be_unserved  "true" if it has a floor that also holds where the server's code runs it

# explain_client COMMAND...: runs a client, and keeps the plans of all that it sends.
explain_client() {
	local logged

	logged=$(wc --bytes <"$PGDATA.log")
	PGOPTIONS="${PGOPTIONS:-} -c session_preload_libraries=auto_explain
		-c auto_explain.log_min_duration=0 -c auto_explain.log_format=json" quietly "$@"
	tail --bytes=+$((logged + 1)) "$PGDATA.log" >"$scratch/explained"
}

# check_answers WORK: runs the queries that explain_client last saw with lookups off and on, under
# one snapshot.  Sets $checked to their number, and $served to the scans served in them.
check_answers() {
	local queries=$scratch/queries answers=$scratch/answers

	statistics "log=$scratch/explained" >"$queries" <<-'SQL'
		SELECT rtrim(query, E'; \n') || '; -- checked'
		FROM logged_plans(pg_read_file(:'log')), LATERAL (SELECT plan->>'Query Text') text(query)
		WHERE query ~ '^\s*(--[^\n]*\s*)*(SELECT|WITH)\s' ORDER BY number
	SQL
	checked=$(grep --count -- '-- checked$' "$queries") || die "there is no query to check: $1"

	# A row's own options come later, so it can ask for SERIALIZABLE.
	served=$(PGOPTIONS="-c default_transaction_isolation=repeatable\\ read ${PGOPTIONS:-}" sql <<-SQL
		${prologue:-}
		SET buffers.lookups = off;
		SELECT lookups AS before FROM buffers.stats \\gset
		BEGIN;
		\\o '$answers.off'
		\\i '$queries'
		SET LOCAL buffers.lookups = on;
		\\o '$answers.on'
		\\i '$queries'
		\\o
		COMMIT;
		SELECT lookups - :before FROM buffers.stats;
	SQL
	)
	[[ -s $answers.off ]] || die "no query returned a row: $1"
	diff "$answers".{off,on} >&2 || die "the answers differ with lookups off and on: $1"
}

# record_plans WORK: sets $nodes to the scans and joins that explain_client last saw, and notes
# them.  Call check_answers first.
record_plans() {
	nodes=$(statistics "log=$scratch/explained" <<<"SELECT logged_nodes(pg_read_file(:'log'))")
	if [[ ! -s $table-plans.md ]]; then
		printf '%s\n' '| Work | Scans and joins that the planner chose | Served scans per query |' \
			'|---|---|--:|' >"$table-plans.md"
	fi
	echo "| $1 | $nodes | $(calculate %.1f "$served / $checked") |" >>"$table-plans.md"
}

# explain_script SCRIPT OPTION...: explain_client for a pgbench script at $scale.
explain_script() {
	printf '%s\n' '\set turn :turn + 1' '\if :turn = 1' "${prologue:-}" '\endif' >"$scratch/checked"
	sed 's/{side}/0/g' "$1" >>"$scratch/checked"
	explain_client pgbench --no-vacuum --scale="$scale" --random-seed=1 --define=turn=0 \
		--file="$scratch/checked" "${@:2}"
}

# check_script WORK SCRIPT: answers and plans of a script that is to be run with -M prepared.
check_script() {
	explain_script "$2" --transactions=5
	check_answers "$1"
	explain_script "$2" --transactions=12 --protocol=prepared
	record_plans "$1"
}

# check_query WORK QUERY: of a query that is planned anew each time.
check_query() {
	explain_client sql "$2"
	check_answers "$1"
	record_plans "$1"
}

# remark_on_check FLOOR: prints what a reader of the row must know of the last check.  A row fails
# if it measures another plan than it says, or if it has a floor and nothing was served.  With the
# small tables of quick mode, the planner may choose otherwise.
remark_on_check() {
	if ! $quick && ! [[ $nodes =~ ${plan:-.} ]]; then
		echo "FAILED: the plan has $nodes"
	elif ((served > 0)); then
		return
	elif [[ -n $1 ]] && ! ${may_be_unserved:-false}; then
		echo 'FAILED: not served'
	else
		echo 'not served'
	fi
}

# compare_checked WORK NAME [FLOOR]: compare_sides, with that remark.
compare_checked() {
	compare_sides "$1" "$2" "${3:-}" "$(remark_on_check "${3:-}")"
}
