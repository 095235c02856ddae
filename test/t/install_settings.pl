# Server settings that bear on the pool: checksums, wal_level and shared memory.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', initdb => ['--data-checksums']);

is($node->safe_psql('postgres', 'SHOW data_checksums'), 'on', 'checksums are on');
load_items($node);
join_is_served($node, 'with checksums');
$node->safe_psql('postgres', 'UPDATE item SET price = price * 2; VACUUM item');
join_is_served($node, 'with checksums after an update', 2 * $ITEMS_TOTAL);
$node->safe_psql('postgres', 'DROP TABLE item');
load_items($node);
pool_is_sound($node);
$node->stop;
command_ok([ 'pg_checksums', '--check', $node->data_dir ], 'every checksum is right');

# With wal_level = minimal, a new table's pages change with no new LSN until its commit.
configure($node, wal_level => 'minimal', max_wal_senders => 0, wal_skip_threshold => 0);
$node->start;
join_is_served($node, 'with minimal WAL');
my $join = slurp_file('test/lib/join.sql');
is( $node->safe_psql(
		'postgres', qq{
		BEGIN;
		TRUNCATE item;
		INSERT INTO item SELECT id, id * 2 FROM generate_series(1, 500) id;
		$join
		INSERT INTO item SELECT id, id * 2 FROM generate_series(501, 1000) id;
		$join
		UPDATE item SET price = price * 3;
		$join
		COMMIT;
		$join}),
	join("\n", 2_505_000, $ITEMS_TOTAL, (3 * $ITEMS_TOTAL) x 2),
	'joins see every change that skips WAL');
$node->safe_psql('postgres', 'UPDATE item SET price = price / 3; VACUUM ANALYZE item');
join_is_served($node, 'once those pages are logged');
pool_is_sound($node);
$node->stop;

sub shared_megabytes
{
	my ($megabytes, $error) = run_command(
		[
			'postgres', '-D', $node->data_dir, '-C', 'shared_memory_size',
			map { ('-c', $_) } @_
		]);
	$megabytes =~ /^\d+$/ or die "postgres -C failed: $error";
	return $megabytes;
}

# Each frame takes 8kB, and at most 128 bytes more.  The other parts take under 4MB, and the server
# rounds its figures up.
my $without = shared_megabytes('shared_preload_libraries=');
for my $size (128, 300 * 1024)
{
	my $added = shared_megabytes("buffers.size=${size}MB") - $without;

	cmp_ok($added, '>=', $size, "shared_memory_size counts a pool of ${size}MB");
	cmp_ok($added, '<=', $size * (1 + 128 / 8192) + 5, 'and little more');
}

done_testing();
