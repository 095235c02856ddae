# shellcheck shell=bash disable=SC2154
# What keeping costs: the CPU time of an idle server, and commands on long lists.

databases=$(sized 100 5)
idle_seconds=$(sized 10 2)
tables=$(sized 2000 100)
names=$(sized 9000 300)

# keeping_ticks: the CPU time of the keeper, the postmaster and all its children that have exited.
keeping_ticks() {
	local fields

	read -ra fields <"/proc/$keeper/stat"
	ticks=$((fields[13] + fields[14]))
	read -ra fields <"/proc/$(head -1 "$PGDATA/postmaster.pid")/stat"
	ticks=$((ticks + fields[13] + fields[14] + fields[15] + fields[16]))
}

# report_share NAME COMMAND...: reports what keeping takes of a core during that command.
report_share() {
	local before start=$EPOCHREALTIME

	keeping_ticks
	before=$ticks
	"${@:2}"
	keeping_ticks
	report "$1" "$(calculate %.2f "100.0 * ($ticks - $before) / $(getconf CLK_TCK) / ($EPOCHREALTIME - $start)")" % '<= 1'
}

# create_tables FIRST LAST: of one page each, in the schema "many".
create_tables() {
	sql "DO \$\$ BEGIN FOR n IN $1..$2 LOOP
		EXECUTE format('CREATE TABLE many.t%s AS SELECT 1', n);
		IF n % 100 = 0 THEN COMMIT; END IF; END LOOP; END \$\$"
}

# keep_tables FIRST LAST: a statement that keeps each in a transaction of its own.
keep_tables() {
	echo "DO \$\$ BEGIN FOR n IN $1..$2 LOOP PERFORM buffers.keep('many.t' || n); COMMIT; END LOOP; END \$\$"
}

install_bench_build

work="Share of a core that keeping a page in each of $databases databases takes, idle"
if wanted "$work"; then
	start_default_cluster main shared_buffers=128MB
	createdb db1
	PGDATABASE=db1 sql 'CREATE EXTENSION buffers' 'CREATE TABLE t AS SELECT 1' \
		"SELECT buffers.keep('t')" >/dev/null
	for ((n = 2; n <= databases; n++)); do createdb --template=db1 --strategy=file_copy "db$n"; done
	sleep 3
	[[ $(sql "SELECT amount FROM buffers.status WHERE item = 'keep allowance used'") == "$databases" ]] ||
		die "not every database's page is kept"
	keeper=$(sql "SELECT pid FROM pg_stat_activity WHERE backend_type = 'buffers keeper'")
	sleep 0.5
	report_share "$work" sleep "$idle_seconds"

	# Until its pauses have grown, these changes to the catalogs bring a loader most often.
	PGDATABASE=db1 open_session main
	detail=true report_share 'The same while one of them makes 100 temporary tables a second' \
		ask main "DO \$\$ BEGIN FOR n IN 1..$((100 * idle_seconds)) LOOP
			CREATE TEMP TABLE brief () ON COMMIT DROP; COMMIT; PERFORM pg_sleep(0.01); END LOOP; END \$\$;"
	close_session main
	remove_cluster main
fi

if wanted 'Long lists of kept tables'; then
	start_default_cluster main shared_buffers=512MB
	sql 'CREATE SCHEMA many'
	create_tables 1 "$names"
	open_session main
	time_statement main "$(keep_tables 1 "$tables")"
	detail=true report "keep() on each of $tables tables, fsync off" "$answer" s
	time_statement main "$(keep_tables $((tables + 1)) "$names")"
	detail=true report "keep() on each of $((names - tables)) more, fsync off" "$answer" s
	time_statement main 'ALTER SCHEMA many RENAME TO renamed'
	detail=true report "Renaming a schema with $names kept tables" "$answer" s
	close_session main
	[[ $(sql 'SELECT count(*) FROM buffers.kept') == "$names" ]] || die "the list has lost tables"
	remove_cluster main
fi
