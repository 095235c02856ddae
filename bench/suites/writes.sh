# shellcheck shell=bash disable=SC2154
# Dirtying one page through the C API, and through the server's buffer manager.

install_bench_build
install_extension bench/client
mapfile -t counts < <(client_counts 1 2)
start_bench_cluster main shared_preload_libraries=buffers,bench_client \
	max_connections=$((counts[-1] + 20))
create_hot_page
sql "CREATE FUNCTION bench.repeat_write(starts timestamptz, ends timestamptz) RETURNS float8
	LANGUAGE c STRICT AS 'bench_client', 'bench_repeat_write'"

say "Dirtying one page with ${counts[*]} clients"
for clients in "${counts[@]}"; do
	add_turn "pool_write $clients" "$clients" 0.15 "bench.repeat_write(\$1, \$2)"
	add_access_turn server_write "$clients" 0.15
done
take_turns "$(sized 15 2)"
(($(sql 'SELECT dirty FROM buffers.summary') == 1)) || die "the page is not dirty"
for clients in "${counts[@]}"; do
	compare "Pin, lock exclusively, mark dirty, unpin, against the server, $(clients_name "$clients")" \
		"pool_write $clients" "server_write $clients" 1.5
done
