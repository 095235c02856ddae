# shellcheck shell=bash disable=SC2154
# The README's figures for scans and two joins, from this build and from release 1.1, which is built from the history.
#
# Two servers with equal data can differ by 5%, so each release is set against the stock code in its
# own server, and those gains are compared.  The servers take turns throughout.

release_commit=2ad9dab
release=$scratch/release
floor=0.95
servers=(main release)

# open_servers: starts both on copies of $data, which is a data set and its settings, if not done yet.
open_servers() {
	[[ ${opened:-} != "${data[*]}" ]] || return 0
	start_copy main "${data[@]}"
	start_copy release "${data[@]}" "dynamic_library_path=$release:\$libdir"
	[[ $(sql "SELECT pg_read_file('/proc/self/maps')") == *"$release/buffers.so"* ]] ||
		die 'the server did not load release 1.1'
	opened=${data[*]}
}

# add_shares NAME COMMAND...: runs a command that times both servers, and derives their gains.
add_shares() {
	"${@:2}"
	add_share "$1 main"
	add_share "$1 release"
	add_share "$1 release" control
}

# compare_releases WORK NAME: the control is the gain of 1.1 again, against its other stock side.
compare_releases() {
	compare "$1: gain, against that of 1.1" "$2 "{main,release}' share off' "$floor" share "$2 release share control"
	detail=true compare "$1: time, against that of 1.1" "$2 main on" "$2 release on"
	detail=true compare "$1: stock time, against that in the other server" "$2 main off" "$2 release off"
}

# measure_releases WORK NAME FUNCTION SECONDS [SCRIPT]: FUNCTION is switch_pgbench or its like.
measure_releases() {
	wanted "$1" || return 0
	open_servers
	until_clear "$2 "{main,release}' share off' "$floor" add_shares "$2" "$3" "$2" "$(run_length "$4")" "${@:5}"
	compare_releases "$1" "$2"
}

if ! git -C "$checkout" cat-file -e "$release_commit" 2>/dev/null; then
	report_skipped 'Against release 1.1' 'this is not a clone with that commit'
	return 0
fi
install_bench_build

# Its objects are kept for the next run.
say 'Building release 1.1'
objects=$checkout/build/release-$release_commit-$(pg_config --version | cksum | cut -d ' ' -f 1)
mkdir -p "$objects" "$release"
git -C "$checkout" archive "$release_commit" | tar --extract --directory="$objects"
quietly make --silent --jobs="$(nproc)" --directory="$objects" "${server_make_vars[@]}"
cp "$objects/buffers.so" "$release"

data=(items buffers.size=16MB)
measure_releases '1,000 rows in any order' bitmap switch_pgbench 2 "$workloads/items/bitmap.sql"
measure_releases '1,000 rows in index order' ordered switch_pgbench 2 "$workloads/items/ordered.sql"
data=(items)
floor='' measure_releases 'Join of 200 rows to 1,000,000' join switch_pgbench 2 "$workloads/items/join.sql"
floor='' measure_releases '1,000 subqueries into 1,000 rows' subquery switch_pgbench 2 "$workloads/items/subquery.sql"
measure_releases 'One row by its key' one switch_pgbench 2 "$workloads/items/one_row.sql"
measure_releases 'Update one row and read it, fsync off' update switch_pgbench 2 "$workloads/items/update_one.sql"

data=(sysbench)
for script in select_random_{ranges,points} oltp_read_only; do
	measure_releases "sysbench $script" "$script" switch_sysbench 2 "$script"
done
measure_releases 'sysbench oltp_read_write, fsync off' oltp_read_write switch_sysbench 2 oltp_read_write

data=(web "${web_settings[@]}")
warm_up_seconds=2 measure_releases 'Web application, fsync off' web switch_web 4

work='Reports, geometric mean'
wanted "$work" || return 0
data=(reports)
open_servers
for server in "${servers[@]}"; do
	use_cluster "$server"
	open_session "$server"
done
read_reports

# The sides mirror each other, so that only a control finds the other server's data in the processor's caches.
until_clear 'mean '{main,release}' share off' "$floor" \
	add_shares mean alternate_reports "$(run_length 3)" 'main '{on,off,control} 'release '{control,off,on}
compare_releases "$work" mean
