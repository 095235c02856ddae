# shellcheck shell=bash disable=SC2154,SC2034
# The statements of read_ahead, where there is no disk to wait for.

install_bench_build
use_data accounts
place='in shared_buffers' each_keyed_statement measure_in_memory
use_data accounts shared_buffers=16MB
place="in the kernel's cache" each_keyed_statement measure_in_memory
