# shellcheck shell=bash disable=SC2154,SC2034
# The web application with pools of three sizes.  Each server is set against its own stock code, and
# the servers take turns.

servers=(1MB 16MB 128MB)
sides=(on off)
wanted 'Web application, by the size of the pool' || return 0

install_bench_build
for size in "${servers[@]}"; do start_copy "$size" web "${web_settings[@]}" "buffers.size=$size"; done
warm_up_seconds=3 switch_web web "$(run_length 5)"
for size in "${servers[@]}"; do
	compare "Web application, a pool of $size, fsync off" "web $size on" "web $size off"
	add_share "web $size"
done
for size in "${servers[@]:1}"; do
	detail=true compare "Its gain with $size, against that with 1MB" "web $size share" 'web 1MB share' '' share
done
