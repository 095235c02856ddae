# Holds a scan, on a primary or its standby, while the primary changes the table and its index.
package ScanRace;

use strict;
use warnings;

use BuffersTest;
use Exporter 'import';
use RaceTest;
use Replay;
use Test::More;

our @EXPORT = qw(start_scan_races race index_grows_by $vacuum $prewarm);

our $vacuum = 'VACUUM (INDEX_CLEANUP on, TRUNCATE off) t';
our $prewarm = q{SELECT buffers.prewarm('t'), buffers.prewarm('t_k')};

my (%main, %reader, $feedback);

# start_scan_races(%settings): starts both servers.  Returns the primary, and a session on it.
sub start_scan_races
{
	my $primary = start_node(
		'primary',
		jit => 'off',
		max_standby_streaming_delay => -1,
		(map { ("enable_$_" => 'off') } qw(seqscan bitmapscan hashjoin mergejoin material memoize)),
		@_
	);

	($main{primary}, $reader{primary}, $feedback) = map { session($primary) } 1 .. 3;
	$main{primary}->must("CREATE EXTENSION $_") for qw(amcheck pageinspect pg_visibility);

	my $standby = start_standby($primary, 'standby');
	($main{standby}, $reader{standby}) = map { session($standby) } 1 .. 2;
	return ($primary, $main{primary});
}

sub index_grows_by
{
	my ($rows) = @_;

	return qq{SELECT pg_relation_size('t_k') AS before \\gset
			  INSERT INTO t $rows;
			  SELECT pg_relation_size('t_k') > :before};
}

sub race_once
{
	my ($server, $copies, %race) = @_;
	my ($writer, $main, $reader) = ($main{primary}, $main{$server}, $reader{$server});
	my $replay = sub { await_replay($writer, $main) if $server eq 'standby' };

	# The dead rows are pruned at once: replay could not do that under the reader's pin.
	$writer->must(
		qq{CREATE TABLE t (k, v) AS $race{rows};
		   CREATE INDEX t_k ON t (k) WITH (deduplicate_items = off);
		   $vacuum;
		   DELETE FROM t WHERE @{[ $race{dead} // 'false' ]};
		   VACUUM (INDEX_CLEANUP off, TRUNCATE off) t});
	$replay->();
	$main->must(($copies eq 'no' ? 'SELECT buffers.drop_all()' : $prewarm) . '; SELECT buffers.reset_stats()');
	$reader->must('RESET ALL; ' . ($race{setup} // ''));

	# As hot_standby_feedback would, but with no delay.
	$feedback->must('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT') if $server eq 'standby';

	$race{point} ? $reader->stop($race{query}, $race{point}) : $reader->must($race{first});
	is($writer->must($race{change}), 't', 'the change has its effect');
	$replay->();
	$main->must($prewarm) if $copies eq 'new';

	my $before = counted($main, 'hits + misses');
	is($race{point} ? $reader->finish : $reader->run($race{query}), $race{answer}, 'the answer is right');
	cmp_ok(counted($main, "hits + misses - $before"), '<=', $race{visits}, 'by a short path')
	  if $race{visits};
	is(counted($main, 'lookups > 0', $copies eq 'no' ? 'misses > 0' : 'hits > 0'),
		't|t', "and came from a served scan with $copies copies");
	$feedback->must('COMMIT') if $server eq 'standby';

	is($writer->run(q{SELECT bt_index_parent_check('t_k', heapallindexed => true)}),
		'', 'no live row has lost its entry');
	is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	$writer->must('DROP TABLE t');
	return;
}

our @ways = map { ("$_ outdated", "$_ new", "$_ no") } qw(primary standby);

# race($name, %race): table t (k, v) gets "rows", less those that are "dead".  After any "setup",
# the "query" stops at "point" for the "change", which must return true to show that it had its
# effect.  With no point, the change comes between the statements "first" and the query.
#
# Where walking along the leaves would give the right "answer" too, "visits" bounds the pages
# that the rest of the query may read.
#
# Each of the "ways", by default all of @ways, names a server and says whether the scan goes
# on with copies that the change has outdated, with new ones, or with none.
sub race
{
	my ($name, %race) = @_;

	for my $way (@{ $race{ways} // \@ways })
	{
		my ($server, $copies) = split ' ', $way;

		subtest "$name, on the $server with $copies copies" => \&race_once, $server, $copies, %race;
	}
	return;
}

1;
