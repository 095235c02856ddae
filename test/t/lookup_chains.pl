# A HOT chain is followed by hint bits only where they leave no doubt.  The table's one page has
# room to spare, so that no scan prunes it.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my ($reader, $writer, $locker) = map { LookupTest->new($node) } 1 .. 3;

$reader->sql(q{CREATE FUNCTION followed() RETURNS bigint AS 'buffers', 'buffers_test_followed' LANGUAGE C});

my $update = 'UPDATE t SET v = v + 1;';

# A sequential scan sets the hint bits of every version.
my $hint = [ $writer, 'SELECT count(*) FROM t WHERE v >= 0' ];
my $snapshot = [ $reader, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1' ];

# Each case: its name, the v of the five rows, whether hint bits lead to them, and its steps.
my @cases = (
	[ 'one update', 1, 1, [ $writer, $update ], $hint ],
	[ 'seven updates', 7, 1, [ $writer, $update x 7 ], $hint ],
	[ 'eight updates', 8, 0, [ $writer, $update x 8 ], $hint ],
	[ 'updates in one transaction', 2, 1, [ $writer, "BEGIN; $update SAVEPOINT s; $update COMMIT" ], $hint ],
	[ 'an update after pruning', 2, 1, [ $writer, "$update VACUUM t; $update" ], $hint ],
	[ 'an update without hint bits', 1, 0, [ $writer, $update ] ],
	[ 'a lock on the last version', 1, 1, [ $writer, $update ], $hint, [ $locker, 'BEGIN; TABLE t FOR SHARE' ] ],
	[ 'an update before the snapshot', 1, 1, [ $writer, $update ], $snapshot, $hint ],
	[ 'an update after the snapshot', 1, 0, [ $writer, $update ], $snapshot, [ $writer, $update ], $hint ],
	[ 'a deletion after the snapshot', 1, 0, [ $writer, $update ], $snapshot, [ $writer, 'DELETE FROM t' ], $hint ],
	[ 'an update that commits later', 0, 0, [ $writer, "BEGIN; $update" ], $snapshot, [ $writer, 'COMMIT' ], $hint ],
	[ 'an update in progress', 1, 0, [ $writer, "$update BEGIN; $update" ], $hint ],
	[ 'an update that was rolled back', 1, 1, [ $writer, "$update BEGIN; $update ROLLBACK" ], $hint ],
	[ "the reader's own update", 2, 0, [ $writer, $update ], [ $reader, "BEGIN; $update" ], $hint ],
	[ 'a deletion', undef, 0, [ $writer, "$update DELETE FROM t" ], $hint ],
	[ 'SERIALIZABLE', 1, 0, [ $writer, $update ], $hint, [ $reader, 'BEGIN ISOLATION LEVEL SERIALIZABLE' ] ],
	[
		'an update under a key lock', 1, 0,
		[ $locker, 'BEGIN; TABLE t FOR KEY SHARE' ], [ $writer, $update ], [ $locker, 'COMMIT' ], $hint
	]);

for my $plan (qw(indexscan bitmapscan))
{
	$reader->sql(only_plan($plan));
	for my $case (@cases)
	{
		my ($name, $v, $is_followed, @steps) = @$case;

		$writer->sql('CREATE TABLE t (k int, v int); CREATE INDEX ON t (k); INSERT INTO t SELECT generate_series(1, 5), 0');
		$_->[0]->sql($_->[1]) for @steps;

		my $before = $reader->sql('SELECT followed()');
		my $seen = $reader->measure('SELECT k, v FROM t WHERE k > 0');

		is_deeply(
			[ $seen->{rows}, $seen->{lookups}, $reader->sql("SELECT followed() - $before") ],
			[ defined $v ? join("\n", map { "$_|$v" } 1 .. 5) : '', 1, 5 * $is_followed ],
			"$plan: $name");
		$_->attempt('ROLLBACK') for $reader, $writer, $locker;
		$writer->sql('DROP TABLE t');
	}
}
$_->quit for $reader, $writer, $locker;

done_testing();
