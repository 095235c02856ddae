# shellcheck shell=bash
# What served readers gain beside a writer of their rows, and what they cost it.

install_bench_build
measure_beside_writer 'A writer beside 1 client reading' 1 60 0.98
measure_beside_writer 'A writer beside 4 clients reading' 4 90 0.98
