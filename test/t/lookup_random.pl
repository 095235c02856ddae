# Generates tables, indexes, conditions and queries, and compares lookups on with off: rows, their
# order, errors, the counts of pg_stat_* and those of EXPLAIN ANALYZE, and roughly the index pages
# read.  The server's own sequential scan is a third witness of the rows.
#
# A round is one table, and depends on its seed alone.  PG_TEST_SEED is the first round's seed
# (default 1), and PG_TEST_ROUNDS their number (default: one for each kind of key).
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Random;
use RandomQuery;
use RandomRound;
use RandomTable;
use Replay;
use Test::More;

my ($primary, $session, @kinds) = start_random_node('primary');
my $standby = start_standby($primary, 'standby');
my ($old_snapshot, $standby_session) = map { LookupTest->new($_) } $primary, $standby;
my @seeds = seeds(scalar @kinds);
my @situations = ('a primary', 'a standby', 'an old snapshot', 'own changes');

sub try_situation
{
	my ($table, $situation, $ages) = @_;

	# While a snapshot can see them, dead rows are neither pruned nor killed.
	$old_snapshot->sql('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT') if $situation eq 'an old snapshot';
	$table->age if $ages;
	$table->drift(1);
	if ($situation eq 'a standby')
	{
		await_replay($session, $standby_session);
		$standby_session->sql($table->heat);
	}
	elsif ($situation eq 'own changes')
	{
		$table->drift(0);
		$table->run($table->heat, 'BEGIN', $table->change);
		$table->drift(1);
	}
	else
	{
		$table->run($table->heat);
	}

	my @faults = try_queries($situation eq 'a standby' ? $standby_session : $session,
		$table, $situation, query_shapes());

	$table->drift(0);
	$table->run('COMMIT') if $situation eq 'own changes';
	$old_snapshot->sql('COMMIT') if $situation eq 'an old snapshot';
	return @faults;
}

for my $seed (@seeds)
{
	srand $seed;
	my $table = RandomTable->new($session, $kinds[ $seed % @kinds ], \@kinds);

	round_is_faultless($seed, $table,
		sub { map { try_situation($table, pick('a primary', @situations), $_) } 0 .. 2 });
}

SKIP:
{
	skip 'too few rounds to meet every kind of scan', 1 if @seeds < @kinds;
	is( uncovered(
			(map { "$_ with copies" } @situations, query_shapes(), RandomConditions::forms()),
			RandomFilter::forms(), 'row security', 'a dropped column', 'an added column',
			(map { "$_ by seq" } grep { !/merge|chain/ } query_shapes()),
			(map { "a witness of $_" } qw(scan parallel limit count parameters), 'nested loop', 'scrollable cursor'),
			sort keys %RandomRound::in_plans),
		'',
		'every kind of scan was served');
}
pool_is_sound($_) for $primary, $standby;
$_->quit for $session, $old_snapshot, $standby_session;

done_testing();
