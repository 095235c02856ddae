# shellcheck shell=bash disable=SC2154
# Some of the statements of read_ahead, on the machine's own disk.

measure_chosen() {
	if [[ $1 =~ integer|five|list|Toasted|COPY|foreign|UPDATE|one\ row ]]; then measure_on_own_disk "$@"; fi
}

install_bench_build
use_data accounts
each_keyed_statement measure_chosen
