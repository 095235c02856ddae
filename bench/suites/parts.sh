# shellcheck shell=bash disable=SC2154
# What each mechanism gives: all of them, against all but that one, on work where it should matter.
# Only a build with BENCH=1 has the setting buffers.parts, whose bits are in src/testing/hooks.h.

all=2147483647
hot_query='SELECT sum(price * (SELECT tax FROM kinds WHERE kinds.id = kind)) FROM items WHERE id BETWEEN 1 AND 5000'

# switch_to SIDE: scans are served on all sides here, and "off" lacks one part.
switch_to() {
	if [[ $1 == on ]]; then echo "SET buffers.parts = $all;"; else echo "SET buffers.parts = $without;"; fi
}

# without PART FUNCTION WORK ARGUMENT...: measures a row for PART_<PART>.  Its answers are checked
# with that part off.
without() {
	local bit without

	wanted "$3" || return 0
	if ! grep -rqF "PART_IS_ON(PART_$1)" "$checkout/src"; then
		report_failed "$3" "no code depends on PART_$1"
		return
	fi
	bit=$(grep -oP "^#define PART_$1\s+\K0x\w+" "$checkout/src/testing/hooks.h")
	without=$((all & ~bit))
	PGOPTIONS="-c buffers.parts=$without" "${@:2}"
}

# measure_hot_pages WORK: two backends, each on its own core, repeat one query.
measure_hot_pages() {
	open_data
	check_query "$1" "$hot_query"
	open_session first
	open_session second
	pin_session first
	pin_session second "$other_core"
	time_hot_pages on 0.5
	alternate hot "$(run_length 21)" time_hot_pages on off control
	compare_checked "$1" hot
}

# time_hot_pages SIDE [SECONDS]
time_hot_pages() {
	time_together "$hot_query" "${2:-0.03}" "$1" first second
}

install_bench_build BENCH=1

items=$workloads/items
use_data items
without COPIES measure_script 'Copies: 1,000 subqueries into 1,000 rows' "$items/subquery.sql" 2
without COPIES measure_hot_pages 'Copies: two backends on the same hot pages'
without COPIES measure_script 'Copies: 1,000 rows in index order' "$items/ordered.sql" 2
without LOCATED measure_script 'Located pages: 1,000 rows in index order' "$items/ordered.sql" 1
without PREFETCH measure_script 'Prefetch: 1,000 rows in index order' "$items/ordered.sql" 1
without CURSOR measure_script 'Own B-tree cursor: join of 200 rows to 1,000,000' "$items/join.sql" 1
without INTERPOLATION measure_script 'Interpolation search: join of 200 rows to 1,000,000' "$items/join.sql" 2
without JOIN_KEYS measure_script 'Prefetch for the next keys: join of 200 rows to 1,000,000' "$items/join.sql" 1
without ROW_LIST measure_script 'Row list for a bitmap: 1,000 rows in any order' "$items/bitmap.sql" 1

use_data accounts
without JOIN_KEYS measure_script 'Prefetch for the next keys: join of 200 rows to 1,000,000 by a uuid' \
	"$workloads/accounts/join.sql" 1

use_data records
change_data VACUUM
total='SELECT count(*), sum(amount) FROM records'
without FILTER measure_query 'Conditions on the page: sequential scan that keeps 0.1%' "$total WHERE account = 7" 7
detail=true without PREFETCH measure_query 'Prefetch: sequential scan that keeps 0.1%' "$total WHERE account = 7" 7
without DEFORM measure_query 'Inline deforming: sequential scan with no filter' "$total" 9

without CHAINS measure_beside_writer 'HOT chains by hint bits, a writer beside 4 readers' 4 90
