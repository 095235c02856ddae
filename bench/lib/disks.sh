# shellcheck shell=bash disable=SC2154
# Statements by random keys, with their pages on a disk or in memory.  Part of bench.sh.
#
# They run on the data set "accounts", each in a transaction that is rolled back.  In one, {ids} and
# {values} stand for the keys of the table "wanted", {file} for a file of them, and {batch} for a
# number.  All of those are new for each turn.

simulated_disk=$run_dir/lasting/disk
batch=0

# each_keyed_statement FUNCTION: calls it with a title, a floor on the simulated disk, and a statement.
each_keyed_statement() {
	local users='SELECT count(*), sum(score) FROM' new='new_id, new_token, new_email'

	"$1" 'Join by an integer' 16 "$users wanted JOIN users USING (id)"
	"$1" 'Join by a uuid' 15 "$users wanted JOIN users USING (token)"
	"$1" 'Join by collated text' 12 "$users wanted JOIN users USING (email)"
	"$1" 'Join with five rows a key' 12 'SELECT count(*), sum(hours) FROM wanted JOIN tasks USING (team) WHERE n <= 200'
	"$1" 'Join from a filtered scan' 14 "$users reminders JOIN users USING (id) WHERE day = {batch} % 100"
	"$1" 'Join from unnest' 14 "$users unnest('{ids}'::int[]) AS id JOIN users USING (id)"
	"$1" 'A subquery for each row' 12 'SELECT sum((SELECT score FROM users WHERE id = wanted.id)) FROM wanted'
	"$1" 'Two joins in a chain' 11 "$users wanted JOIN tasks USING (team) JOIN users ON users.id = owner WHERE n <= 60"
	"$1" 'Join to a partitioned table' 12 "$users wanted JOIN shards USING (id)"
	"$1" 'A list of keys' 12 "SELECT sum(score) FROM (SELECT score FROM users WHERE id = ANY ('{ids}') ORDER BY id) _"
	"$1" 'Toasted values' 9 "SELECT sum(hashtext(body)) FROM documents WHERE folder = {batch} % ($scale * 10)"
	"$1" 'COPY into three indexes' 11 "COPY users (id, token, email) FROM '{file}'"
	"$1" 'INSERT ... SELECT into three indexes' 10 "INSERT INTO users SELECT $new FROM wanted"
	"$1" 'Upsert of VALUES into three indexes' 10 'INSERT INTO users VALUES {values} ON CONFLICT (id) DO UPDATE SET score = 0'
	"$1" 'MERGE into three indexes' 10 "MERGE INTO users USING (SELECT $new FROM wanted) new (id, token, email)
		ON users.id = new.id WHEN NOT MATCHED THEN INSERT VALUES (new.id, new.token, new.email)"
	"$1" 'The checks of a foreign key' 12 'INSERT INTO visits SELECT id, n FROM wanted'
	"$1" 'A cascading delete' 8 'DELETE FROM teams USING wanted WHERE teams.id = team AND n <= 200'
	"$1" 'UPDATE of an indexed column by a join' 9 'UPDATE users SET email = new_email FROM wanted WHERE users.id = wanted.id'
	"$1" 'Inserts of one row each' 1.8 "DO \$\$ DECLARE k record; BEGIN FOR k IN SELECT * FROM wanted WHERE n <= 200 LOOP
		INSERT INTO users VALUES (k.new_id, k.new_token, k.new_email); END LOOP; END \$\$"
}

# next_batch STATEMENT: fills "wanted" in the session "main", and sets $keyed to the statement for it.
next_batch() {
	local file=$run_dir/lasting/keys

	batch=$((batch + 1))
	keyed=${1//\{batch\}/$batch}
	keyed=${keyed//\{file\}/$file}
	ask main 'TRUNCATE wanted;' "INSERT INTO wanted SELECT * FROM keys_of($batch, 400);" 'ANALYZE wanted;'
	case $1 in
	*'{file}'*) ask main "COPY (SELECT new_id, new_token, new_email FROM wanted) TO '$file';" ;;
	*'{ids}'*) ask main 'SELECT array_agg(id) FROM wanted;' ;;
	*'{values}'*) ask main "SELECT string_agg(format('(%s, %L, %L)', new_id, new_token, new_email), ', ') FROM wanted;" ;;
	esac
	keyed=${keyed//\{ids\}/$answer}
	keyed=${keyed//\{values\}/$answer}
}

# plan_keyed: planning once beforehand keeps the catalogs out of the time.
plan_keyed() {
	if [[ $keyed != COPY* && $keyed != DO* ]]; then ask main "EXPLAIN $keyed;"; fi
}

# time_keyed SIDE: leaves the time of $keyed in $answer.
time_keyed() {
	local seconds

	ask main "$(switch_to "$1")" 'BEGIN;'
	time_statement main "$keyed"
	seconds=$answer
	ask main 'ROLLBACK;'
	answer=$seconds
}

# restart_cold [SETTING=VALUE...]: a new server and session.  Another table fills shared_buffers, as on a
# server that has been running, so that neither side is timed for the first touch of that memory.
restart_cold() {
	stop_cluster main
	start_default_cluster main shared_buffers=32MB "$@"
	open_session main
	ask main "SELECT pg_prewarm('filler');"
}

# on_simulated_disk SIDE: for alternate, on $statement.  Adds the pages read to the series "$name pages SIDE".
on_simulated_disk() {
	local library=$scratch/slow_disk.so

	[[ -e $library ]] || gcc -O2 -Wall -Werror -D_GNU_SOURCE -fPIC -shared -o "$library" "$checkout/bench/c/slow_disk.c"
	rm -f "$simulated_disk"
	as_server truncate --size=40M "$simulated_disk"
	SLOW_DISK=$simulated_disk LD_PRELOAD=$library restart_cold "${disk_settings[@]}"
	next_batch "$statement"
	plan_keyed
	printf '\1' | dd of="$simulated_disk" conv=notrunc status=none
	time_keyed "$1"
	add_sample "$name pages $1" "$(od --address-radix=n --skip-bytes=8 --read-bytes=8 --format=u8 "$simulated_disk" | tr -d ' ')"
	close_session main
}

# on_own_disk SIDE: the same on the machine's disk, whose host may still cache the files.
on_own_disk() {
	restart_cold "${disk_settings[@]}"
	next_batch "$statement"
	plan_keyed
	evict_files "${cold_files[@]}"
	time_keyed "$1"
	close_session main
}

# in_memory SIDE: the same in the lasting session.
in_memory() {
	next_batch "$statement"
	time_keyed "$1"
}

# check_keyed WORK STATEMENT: the answers and the plan, if it is a query.  Sets $remark.
check_keyed() {
	remark=
	[[ $2 == SELECT* ]] || return 0
	open_session main
	next_batch "$2"
	close_session main
	check_query "$1" "$keyed"
	remark=$(remark_on_check floor)
}

# measure_simulated WORK FLOOR STATEMENT: its time, and how many more pages it reads.
measure_simulated() {
	local name="${1//,/} simulated" statement=$3 remark

	wanted "$1, simulated disk" || return 0
	open_data
	check_keyed "$1" "$3"
	first_round=1 until_clear "$name "{on,off} "$2" alternate "$name" "$(run_length 3)" on_simulated_disk on off
	compare "$1, simulated disk" "$name on" "$name off" "$2" s '' "$remark"
	detail=true report "$1: pages read, over those of the stock code" \
		"$(calculate %.2f "$(median_ratio "$name pages "{off,on})")" times "<= ${most_pages:-1.25}"
}

# measure_on_own_disk WORK FLOOR STATEMENT: the floor is not applied.
measure_on_own_disk() {
	local name="${1//,/} disk" statement=$3 cold_files

	wanted "$1, the machine's disk" || return 0
	open_data
	find_cold_files "$1" || return 0
	first_round=1 alternate "$name" "$(run_length 3)" on_own_disk on off
	compare "$1, the machine's disk" "$name on" "$name off"
}

# measure_in_memory WORK FLOOR STATEMENT: its floor is 0.98.  $place says where the pages are.  Adds
# its ratio to $ratios.
measure_in_memory() {
	local name="${1//,/} ${place//,/}" statement=$3

	wanted "$1, $place" || return 0
	open_data
	open_session main
	pin_session main
	until_clear "$name "{on,off} 0.98 alternate "$name" "$(run_length 20)" in_memory on off control
	close_session main
	detail=true compare_sides "$1, $place" "$name" 0.98
	ratios+=("$(median_ratio "$name "{on,off})")
}

disk_settings=()
