# shellcheck shell=bash disable=SC2154
# What the library costs a query with no index scan, in instructions counted by callgrind.

repeats=$(sized 2000 200)
declare -A options=([on]=buffers.lookups=on [off]=buffers.lookups=off [stock]=shared_preload_libraries=)
declare -A queries=([constant]='SELECT 1' [scan]='EXECUTE scan' [join]='EXECUTE joined')
declare -A titles=([constant]='SELECT 1' [scan]='Prepared scan of a 10-row table'
	[join]='Prepared hash join of two 10-row tables')

# count_instructions SIDE QUERY REPEATS: those of a whole single-user server.
count_instructions() {
	{
		echo 'PREPARE scan AS SELECT sum(n) FROM tiny'
		echo 'PREPARE joined AS SELECT sum(n) FROM tiny JOIN tiny other USING (n)'
		printf '%s\n' "${queries[@]}"
		awk -v query="$2" -v n="$3" 'BEGIN { while (n-- > 0) print query }'
	} >"$scratch/input"
	quietly as_server valgrind --tool=callgrind --callgrind-out-file="$run_dir/callgrind" \
		postgres --single -c exit_on_error=on -c "${options[$1]}" postgres <"$scratch/input"
	awk '$1 == "summary:" { print $2 }' "$run_dir/callgrind"
}

install_bench_build
start_bench_cluster main shared_buffers=16MB buffers.size=16MB
sql 'CREATE TABLE tiny AS SELECT generate_series(1, 10) n' 'VACUUM (FREEZE, ANALYZE)'
stop_cluster main

# The first start rebuilds the catalog cache's files.
count_instructions stock '' 0 >/dev/null
for side in on off stock; do
	say "Counting instructions: $side"
	overhead=$(count_instructions "$side" '' 0)
	for query in "${!queries[@]}"; do
		total=$(count_instructions "$side" "${queries[$query]}" "$repeats")
		echo "$query $side,1,$(((total - overhead) / repeats))" >>"$samples"
	done
done
for query in constant scan join; do
	compare "${titles[$query]}, lookups on against off" "$query on" "$query off" 0.99 instructions
	compare "${titles[$query]}, against no library" "$query on" "$query stock" 0.99 instructions
done
