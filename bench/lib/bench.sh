# shellcheck shell=bash
# What the commands in bench/ share: the build, its clusters, and their sizes.

# shellcheck source=scripts/lib/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/harness.sh"
shopt -s inherit_errexit

# shellcheck source=bench/lib/measure.sh
source "$checkout/bench/lib/measure.sh"
# shellcheck source=bench/lib/results.sh
source "$checkout/bench/lib/results.sh"
# shellcheck source=bench/lib/switching.sh
source "$checkout/bench/lib/switching.sh"
# shellcheck source=bench/lib/checks.sh
source "$checkout/bench/lib/checks.sh"
# shellcheck source=bench/lib/data.sh
source "$checkout/bench/lib/data.sh"
# shellcheck source=bench/lib/cold.sh
source "$checkout/bench/lib/cold.sh"
# shellcheck source=bench/lib/disks.sh
source "$checkout/bench/lib/disks.sh"
# shellcheck source=bench/lib/workloads.sh
source "$checkout/bench/lib/workloads.sh"
# shellcheck source=bench/lib/writer.sh
source "$checkout/bench/lib/writer.sh"

quick=false
if [[ ${BENCH_QUICK:-0} != 0 ]]; then quick=true; fi

# sized FULL QUICK: prints the one that applies.
sized() {
	if $quick; then echo "$2"; else echo "$1"; fi
}

# The size of the data in bench/workloads.
# shellcheck disable=SC2034
scale=$(sized 10 1)

# run_length LENGTH: prints the rounds or seconds of a row, which bench/run --longer multiplies.
run_length() {
	sized $(($1 * ${longer:-1})) 1
}

# wanted WORK: does bench/run --rows, if it was given, ask for this row?
wanted() {
	[[ $1 =~ ${wanted_rows:-.} ]]
}

# install_bench_build [VARIABLE=VALUE...]: installs the release library, or one built with these make
# variables, unless that is the one in place.
# shellcheck disable=SC2120
install_bench_build() {
	if grep -sqxF -- "make $*" "$scratch/installed"; then return; fi
	install_buffers "$@"
	echo "make $*" >"$scratch/installed"
}

# Clusters in here outlive a suite: the data sets, and the one for statistics.
as_server mkdir lasting

# start_default_cluster NAME [SETTING=VALUE...]: start_cluster, plus the schema "bench".  The
# planner has its defaults.  Neither the disk nor background work may hide a difference between
# two sides.
start_default_cluster() {
	local created=true

	if [[ -d $run_dir/$1 ]]; then created=false; fi
	start_cluster "$1" fsync=off autovacuum=off checkpoint_timeout=1h max_wal_size=8GB \
		bgwriter_lru_maxpages=0 client_min_messages=warning "${@:2}"
	if $created; then sql <"$checkout/bench/lib/schema.sql"; fi
}

# start_bench_cluster NAME [SETTING=VALUE...]: the same, without JIT and parallel query.
start_bench_cluster() {
	start_default_cluster "$1" jit=off max_parallel_workers_per_gather=0 "${@:2}"
}

# remove_cluster NAME: if it exists.
remove_cluster() {
	if [[ -e $run_dir/$1/postmaster.pid ]]; then stop_cluster "$1" immediate || true; fi
	rm -rf "${run_dir:?}/$1"
}

remove_clusters() {
	local path

	for path in "$run_dir"/*; do
		if [[ $path != */lasting ]]; then remove_cluster "${path##*/}"; fi
	done
}

# sql [STATEMENT...]: runs them, or else standard input, and prints bare results.
sql() {
	psql --quiet --no-align --tuples-only --field-separator=, --set=ON_ERROR_STOP=1 \
		"${@/#/--command=}"
}

# counter COLUMN: its value in buffers.stats.
counter() {
	sql "SELECT $1 FROM buffers.stats"
}

# memory_mb FIELD: a field of /proc/meminfo.
memory_mb() {
	awk -v field="$1:" '$1 == field { print int($2 / 1024) }' /proc/meminfo
}

# machine_holds MEGABYTES: is that much memory available, with a tenth to spare?
machine_holds() {
	local megabytes limit

	megabytes=$(memory_mb MemAvailable)
	limit=$(grep -sxE '[0-9]+' /sys/fs/cgroup/memory.max || true)
	if [[ -n $limit ]] && ((limit >> 20 < megabytes)); then megabytes=$((limit >> 20)); fi
	(($1 * 11 / 10 <= megabytes))
}

# size_name MEGABYTES: as a setting spells it.
size_name() {
	if (($1 % 1024 == 0)); then echo "$(($1 / 1024))GB"; else echo "$1MB"; fi
}
