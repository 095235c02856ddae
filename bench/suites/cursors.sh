# shellcheck shell=bash disable=SC2154,SC2034
# Small statements beside many open cursors, with query IDs, so that buffers.gains measures them.
# Each side has its own session, since cursors that are served must not slow the stock side.

# repeat_in SESSION: for alternate, times $statement 20,000 times.
repeat_in() {
	time_statement "$1" "DO \$\$ BEGIN FOR i IN 1..$(sized 20000 100) LOOP $statement; END LOOP; END \$\$"
}

# measure_beside COUNT NAME: so many cursors, each of which has given one row.
measure_beside() {
	local work="20,000 lookups beside $2 open cursors, with query IDs" side
	local statement='PERFORM n FROM small WHERE id = i % 1000'

	wanted "$work" || return 0
	if ! machine_holds $(($1 / 8)); then
		report_skipped "$work" 'too little memory'
		return
	fi
	for side in on off; do
		open_session $side
		pin_session $side
		ask $side "$(switch_to $side)" 'BEGIN;' "CALL open_cursors($1);"
	done
	first_round=1 alternate "$1 cursors" "$(run_length 20)" repeat_in on off
	compare "$work" "$1 cursors on" "$1 cursors off" 0.98
	for side in on off; do close_session $side; done
}

install_bench_build
start_default_cluster cursors compute_query_id=on

# The first calls give the statement its first sample, before which all its cursors would be served.
sql <<-'SQL'
	CREATE TABLE small (id int PRIMARY KEY, n int);
	INSERT INTO small SELECT id, id FROM generate_series(0, 999) id;
	VACUUM ANALYZE small;
	CREATE PROCEDURE open_cursors(count int) LANGUAGE plpgsql AS $$
	DECLARE
		rows refcursor;
	BEGIN
		FOR i IN -99..count LOOP
			rows := NULL;
			OPEN rows FOR SELECT n FROM small;
			MOVE rows;
			IF i < 1 THEN CLOSE rows; END IF;
		END LOOP;
	END $$;
SQL
measure_beside "$(sized 10000 100)" 10,000
detail=true measure_beside "$(sized 100000 1000)" 100,000
