# Under SERIALIZABLE a served scan takes the stock scan's predicate locks and no others, and finds
# the same conflicts: the same transactions fail, at the same statements.
#
# Rounds and seeds are as in lookup_random.pl.
use strict;
use warnings;

use BuffersTest;
use List::Util qw(shuffle);
use LookupTest;
use Random;
use RandomQuery;
use RandomRound;
use RandomTable;
use ScanShapes;
use Test::More;

# These limits keep locks on rows and pages from being merged, which would hide a difference.
my ($node, $session, @kinds) = start_random_node(
	'main',
	max_pred_locks_per_transaction => 200,
	max_pred_locks_per_relation => 20_000,
	max_pred_locks_per_page => 300);
my $begin = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
my %locks_seen;

sub compare_locks
{
	my ($table) = @_;
	my @faults;

	for my $shape (query_shapes())
	{
		my $query = random_query($table, $shape);

		next if ($query->{workers} // 0) > 1;
		$session->sql($query->{setup});

		my $sql = join ";\n", @{ $query->{statements} };
		my $result = $session->compare($sql, script => 1, setup => 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE');
		my $fault = $result->{difference}
		  || ($result->{locks} =~ /SIReadLock/ && !$result->{lookups} && !$result->{messages} ? 'not served' : '');

		push @faults,
		  { what => $fault, situation => $begin, history => $table->history, script => "$query->{setup};\n$sql", plan => '' }
		  if $fault;
		$locks_seen{$_}++ for $result->{locks} =~ /^(\w+\|\w+)\|.*SIReadLock/mg;
	}
	return @faults;
}

my @seeds = seeds(10);
for my $seed (@seeds)
{
	srand $seed;
	my $table = RandomTable->new($session, pick(@kinds), \@kinds, rows => pick(150, 900));

	round_is_faultless($seed, $table,
		sub { map { $table->age if $_; $table->run($table->heat); compare_locks($table) } 0 .. 1 });
}
SKIP:
{
	skip 'too few rounds to meet every kind of lock', 1 if @seeds < 10;
	is(join(', ', grep { !$locks_seen{$_} } qw(tuple|t page|t relation|t page|t_key)),
		'', 'rows, pages of both relations and whole tables were locked');
}

# Three transactions read any rows and write their own, so that none waits for another.  Each
# schedule runs twice, on equal tables.
$session->sql('RESET ALL; DROP TABLE t');
my @clients = map { LookupTest->new($node) } 0 .. 2;

sub random_step
{
	my ($client) = @_;
	my $key = 3 * pick(1, 2, 3, 200, 201, 390) + $client;
	my $near = 3 * pick(1, 2, 3, 200, 201, 390) + int rand 3;
	my $plan = only_plan(pick(qw(indexscan indexscan indexonlyscan bitmapscan bitmapscan), one_in(3) ? 'seqscan' : ()));

	return "$plan; " . pick(
		"SELECT sum(v) FROM t WHERE k = $near",
		"SELECT sum(v) FROM t WHERE k BETWEEN $near AND $near + 3 AND v = 0",
		"SELECT count(k) FROM t WHERE k BETWEEN $near - 2 AND $near + 2",
		"SELECT k FROM t WHERE k >= $near - 5 ORDER BY k LIMIT 2",
		"SELECT k FROM t WHERE k <= $near + 5 ORDER BY k DESC LIMIT 2",
		"SELECT sum(v) FROM t WHERE k IN ($near, 1170)",
		"SELECT sum(v) FROM t WHERE h = $near",
		"UPDATE t SET v = v + 1 WHERE k = $key",
		"UPDATE t SET v = v + 1 WHERE k = $key",
		"UPDATE t SET h = h + 3 WHERE k = $key",
		"DELETE FROM t WHERE k = $key",
		"INSERT INTO t VALUES ($key, 5, $key)");
}

# The steps of each client in their order, as [client, statement], interleaved at random.
sub random_schedule
{
	my @steps = map {
		my $client = $_;

		[ $begin, (map { random_step($client) } 1 .. 4), 'COMMIT' ]
	} 0 .. 2;

	return map { [ $_, shift @{ $steps[$_] } ] } shuffle((0 .. 2) x 6);
}

sub outcome
{
	my ($lookups, @schedule) = @_;

	$session->sql(
		'TRUNCATE t; INSERT INTO t SELECT g, 0, g FROM generate_series(1, 1200) g; VACUUM t');
	$session->prewarm(qw(t t_k));
	$_->sql("SET buffers.lookups = $lookups") for @clients;

	my @lines = map { join ' => ', "@$_" =~ s/SET enable_\w+ = \w+; //gr, $clients[ $_->[0] ]->attempt($_->[1]) } @schedule;

	return join("\n", @lines) =~ s/pivot \d+/pivot/gr;
}

$session->sql(
	'CREATE TABLE t (k int, v int, h int) WITH (fillfactor = 80);
	CREATE INDEX t_k ON t (k); CREATE INDEX ON t USING hash (h)');
my ($failures, $successes) = (0, 0);

for my $seed (seeds(40))
{
	srand $seed;
	my @schedule = random_schedule();
	my ($served, $stock) = map { outcome($_, @schedule) } qw(on off);

	is($served, $stock, "seed $seed: the same transactions fail");
	$stock =~ /40001/ ? $failures++ : $successes++;
}
ok($failures && $successes, "$failures schedules had a conflict, and $successes had none") unless $ENV{PG_TEST_ROUNDS};

# Write skew, through each kind of scan, with the write before the other's read and after it.
for my $scan (qw(indexscan indexonlyscan bitmapscan seqscan))
{
	for my $order ([ 0, 2, 1, 3 ], [ 1, 3, 0, 2 ])
	{
		my @steps = map {
			[ $_, only_plan($scan) . '; SET buffers.lookups = on; SELECT count(k) FROM t WHERE k = ' . (1000 - 900 * $_) ],
			  [ $_, only_plan('indexscan') . '; SET buffers.lookups = off; DELETE FROM t WHERE k = ' . (100 + 900 * $_) ]
		} 0, 1;
		my $output;
		my $moved = $clients[0]->counted(
			sub { $output = outcome('on', (map { [ $_, $begin ] } 0, 1), @steps[@$order], map { [ $_, 'COMMIT' ] } 0, 1) });

		ok($moved->{lookups} > 0 && $output =~ /^1 COMMIT.*40001/m,
			"a served $scan stops a write skew, " . ($order->[0] ? 'reading last' : 'reading first'))
		  or diag $output;
	}
}

for my $scan (qw(indexscan indexonlyscan bitmapscan seqscan))
{
	my $result = $session->served(
		"an $scan with a safe snapshot", 'SELECT sum(k) FROM t WHERE k < 900',
		setup => 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE; ' . only_plan($scan),
		no_copies => $scan eq 'seqscan');

	unlike($result->{locks}, qr/SIReadLock/, '... takes no predicate lock');
}
$_->quit for $session, @clients;

done_testing();
