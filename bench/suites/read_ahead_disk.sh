# shellcheck shell=bash disable=SC2154
# Statements by random keys on cold tables, on the machine's own disk.

install_bench_build
use_data accounts
each_keyed_statement measure_on_own_disk
