# Eight clients pin, load, evict, update and drop in a pool of 128 frames.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', 'buffers.size' => '1MB', shared_buffers => '2MB');

$node->safe_psql('postgres', slurp_file('test/lib/pool_stress.sql'));

# The number after each name is its weight.
my %steps = (
	'read@20' => 'SELECT read_run(:n)',
	'read_hot@10' => 'SELECT read_run(0)',
	'pin@4' => 'SELECT hold_pin(:n)',
	'prewarm@2' => "SELECT buffers.prewarm('fixed', :n::int / 2, :n)",
	'update@20' => 'SELECT change_row(:client_id, :n::int % 100)',
	'drop_tail@4' => "SELECT buffers.drop_relation('fixed', :n)",
	'drop_all@1' => 'SELECT buffers.drop_all()',
	'drop_table@2' => 'SELECT create_and_drop(:client_id)',
	'vacuum@1' => 'VACUUM (TRUNCATE off) changing',
	'inspect@4' => 'SELECT inspect()');

$_ = "\\set n random(0, 511)\n$_" for values %steps;
$node->pgbench('--no-vacuum --client=8 --jobs=2 --transactions=2000',
	0, [qr{processed: 16000/16000}], [qr/^$/], 'every page had the right contents', \%steps);

cmp_ok(stat_of($node, $_), '>', 100, "the run had $_")
  for qw(hits misses refreshes evictions dropped_pages);
is($node->safe_psql('postgres', 'SELECT pinned FROM buffers.summary'), 0, 'no pin is left');
pool_is_sound($node);

# Lost frames break no invariant that verify() can see while others are at work.
is( $node->safe_psql(
		'postgres', "SELECT count(DISTINCT buffers.pin('fixed', n)) FROM generate_series(0, 127) AS n"),
	128,
	'every frame can still be used');

done_testing();
