# The cleaner takes no worker slot that a subscription needs.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use PostgreSQL::Test::Utils;
use Test::More;

# The launcher and two subscriptions fill the slots.
my $node = start_drop_node('main', wal_level => 'logical', max_worker_processes => 3,
	max_logical_replication_workers => 2);

sub drop_a_table
{
	my $before = drop_counts($node);

	$node->safe_psql('postgres', "CALL make('t'); DROP TABLE t");
	return counts_since($node, $before);
}

sub both_replicate
{
	return $node->poll_query_until('postgres', "SELECT count(*) = 2 FROM pg_stat_replication WHERE state = 'streaming'");
}

is(drop_a_table(), '2 fast, 0 scanned', 'without a subscription, the cleaner borrows a slot');

my $connection = $node->connstr('postgres') =~ s/'/''/gr;
$node->safe_psql('postgres', 'CREATE ROLE guest; CREATE PUBLICATION p');
my $cleaner = await_cleaner($node);
my $refused = $node->psql('postgres', "SET ROLE guest; CREATE SUBSCRIPTION s CONNECTION '$connection' PUBLICATION p");
is_deeply([ $refused, drop_a_table(), await_cleaner($node) ], [ 3, '2 fast, 0 scanned', $cleaner ],
	'a subscription that is refused changes nothing');

for my $name (qw(s1 s2))
{
	$node->safe_psql(
		'postgres', qq{
		SELECT pg_create_logical_replication_slot('$name', 'pgoutput');
		CREATE SUBSCRIPTION $name CONNECTION '$connection' PUBLICATION p WITH (create_slot = false)});
}
ok(both_replicate(), 'new subscriptions get every slot');
like(slurp_file($node->logfile), qr/cleaner leaves its worker slot.*\n.*HINT.*standbys first/, 'and the log says so');
is(drop_a_table(), '0 fast, 2 scanned', 'the removal of a new table then needs a pass');

$node->restart;
ok(both_replicate(), 'they get every slot after a restart too');

configure($node, max_worker_processes => 4);
$node->restart;
await_cleaner($node);
ok(both_replicate(), 'with one slot more, they run beside the cleaner');
is(drop_a_table(), '2 fast, 0 scanned', 'which does its work');

done_testing();
