# shellcheck shell=bash disable=SC2154
# One hot page: reading it through the pool and through the server, and the pin alone.

rounds=$(sized 9 2)

# A turn is long enough for each client to get a processor a few times.
turn_seconds() {
	calculate %f "0.15 + 0.01 * $1 / $(nproc)"
}

install_bench_build
mapfile -t counts < <(client_counts 1 2 16 128)
start_bench_cluster main max_connections=$((counts[-1] + 20))
create_hot_page

say "Reading one page, and pinning it, with ${counts[*]} clients"
declare -A titles=([pool_read]='the pool' [server_read]='the server'
	[slot_pin]='pin slot' [counted_pin]='counted pin' [spinlock_pin]=spinlock [mutex_pin]='pthread mutex')
reads=(pool_read server_read)
pins=(slot_pin counted_pin spinlock_pin mutex_pin)
for clients in "${counts[@]}"; do
	for access in "${reads[@]}" "${pins[@]}"; do
		add_access_turn "$access" "$clients" "$(turn_seconds "$clients")"
	done
done
take_turns "$rounds"

targets=([1]=4 [2]=8)
for clients in "${counts[@]}"; do
	compare "Find, pin, validate, unpin, against the server's buffer manager, $(clients_name "$clients")" \
		"pool_read $clients" "server_read $clients" "${targets[clients]:-}"
	for access in "${reads[@]}"; do add_point read-clients "${titles[$access]}" "$clients" "$access $clients"; done
	for access in "${pins[@]}"; do add_point pin-clients "${titles[$access]}" "$clients" "$access $clients"; done
done
draw_plot read-clients 'Reading one hot page' clients 'million reads per second' '1e-6 / t'
draw_plot pin-clients 'Pinning one hot page' clients 'million pins per second' '1e-6 / t'

for access in spinlock_pin mutex_pin; do
	for clients in "${counts[@]}"; do
		compare "Pin and unpin, against a ${titles[$access]}, $(clients_name "$clients")" \
			"slot_pin $clients" "$access $clients"
	done
done
for clients in 1 128; do
	compare "Counted pin (all slots taken), against a spinlock, $(clients_name "$clients")" \
		"counted_pin $clients" "spinlock_pin $clients"
done

peak=$(for clients in "${counts[@]}"; do echo "$(median_of "slot_pin $clients") $clients"; done |
	sort --general-numeric-sort | awk '$2 != 128 && !found++ { print $2 }')
compare "Pin and unpin with 128 clients, against its best other count ($(clients_name "$peak"))" \
	'slot_pin 128' "slot_pin $peak" 0.9
