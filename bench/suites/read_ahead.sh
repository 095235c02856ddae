# shellcheck shell=bash disable=SC2154,SC2034
# Statements by random keys on cold tables, on the simulated disk.

install_bench_build
use_data accounts
each_keyed_statement measure_simulated

# Where advice could be wasted, or take the place of the kernel's better reading.
measure_simulated 'Join behind a filter that cannot be tested early' 0.98 \
	'SELECT count(*), sum(score) FROM wanted JOIN users USING (id) WHERE n % 2 = 0'
detail=true measure_simulated 'The first of five rows a key' 0.98 \
	'SELECT sum((SELECT hours FROM tasks WHERE team = wanted.team LIMIT 1)) FROM wanted'
detail=true measure_simulated 'Upsert of rows that all exist' 0.98 \
	'INSERT INTO users SELECT id, new_token, new_email FROM wanted ON CONFLICT (id) DO NOTHING'
most_pages=2 measure_simulated 'Join under LIMIT 10' 0.98 \
	'SELECT sum(score) FROM (SELECT score FROM wanted JOIN users USING (id) LIMIT 10) _'
detail=true measure_simulated 'A subquery for each of 100,000 consecutive keys' 0.98 \
	"SELECT sum((SELECT score FROM users WHERE id = 2 * $scale * 10000 + key))
	FROM generate_series(2, $scale * 20000, 2) key"

disk_settings=(effective_io_concurrency=16)
PGOPTIONS='-c enable_indexscan=off' plan=Bitmap measure_simulated \
	'Forced bitmap scan of a random 15% of 1,000 pages, effective_io_concurrency = 16' 0.98 \
	'SELECT sum(hours) FROM tasks WHERE mark < 1000'
plan=Bitmap measure_simulated 'Bitmap scan of a random 15% of 10,000 pages, effective_io_concurrency = 16' 0.98 \
	'SELECT sum(hours) FROM tasks WHERE mark < 2000'
