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

my (%main, %reader, $feedback, %settings_for);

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

	my $force = $primary->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
	my @free = qw(parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size min_parallel_index_scan_size);

	# A parallel plan is cheaper only with two workers, of which it then gets one.
	%settings_for = (
		backend => 'SET max_parallel_workers_per_gather = 0',
		worker => "SET $force = on; SET parallel_setup_cost = 1e9",
		parallel => join('; ', (map { "SET $_ = 0" } @free), 'SET cpu_tuple_cost = 10',
			'SET max_parallel_workers = 1', 'SET parallel_leader_participation = off'));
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
	my ($server, $copies, $process, %race) = @_;
	my ($writer, $main, $reader) = ($main{primary}, $main{$server}, $reader{$server});
	my $replay = sub { await_replay($writer, $main) if $server eq 'standby' };

	# The dead rows are pruned at once: replay could not do that under the reader's pin.
	$writer->must(
		qq{CREATE TABLE t (k, v) WITH (parallel_workers = 2) AS $race{rows};
		   CREATE INDEX t_k ON t (k) WITH (deduplicate_items = off);
		   $vacuum;
		   DELETE FROM t WHERE @{[ $race{dead} // 'false' ]};
		   VACUUM (INDEX_CLEANUP off, TRUNCATE off) t});
	$replay->();
	$reader->must(join '; ', 'RESET ALL', $race{setup} // (), $settings_for{$process});

	# A page is located only once a scan has been there.
	$reader->must($race{query}) if ($race{point} // '') =~ /located/;
	$main->must(($copies eq 'no' ? 'SELECT buffers.drop_all()' : $prewarm) . '; SELECT buffers.reset_stats()');

	# As hot_standby_feedback would, but with no delay.
	$feedback->must('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT') if $server eq 'standby';

	if (!$race{point}) { $reader->must($race{first}); }
	elsif ($process eq 'backend') { $reader->stop($race{query}, $race{point}); }
	else { $reader->stop_worker($race{query}, $race{point}); }
	is($writer->must($race{change}), 't', 'the change has its effect');
	$replay->();
	$main->must($prewarm) if $copies eq 'new';

	my $before = counted($main, 'hits + misses');
	is($race{point} ? $reader->finish : $reader->run($race{query}), $race{answer}, 'the answer is right');
	cmp_ok(counted($main, "hits + misses - $before"), '<=', $race{visits}, 'by a short path')
	  if $race{visits};
	is(counted($main, 'lookups > 0', $copies eq 'no' || $race{no_copies} ? 'located_hits + misses > 0' : 'copy_hits > 0'),
		't|t', "and came from a served scan with $copies copies");
	$feedback->must('COMMIT') if $server eq 'standby';

	is($writer->run(q{SELECT bt_index_parent_check('t_k', heapallindexed => true)}),
		'', 'no live row has lost its entry');
	is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	$writer->must('DROP TABLE t');
	return;
}

our @ways = map { ("$_ outdated", "$_ new", "$_ no") } qw(primary standby);
our @worker_ways = ('primary outdated worker', 'standby new worker', 'primary no worker');

# race($name, %race): table t (k, v) gets "rows", less those that are "dead".  After any "setup",
# the "query" stops at "point" for the "change", which must return true to show that it had its
# effect.  With no point, the change comes between the statements "first" and the query.
#
# Where walking along the leaves would give the right "answer" too, "visits" bounds the pages
# that the rest of the query may read.
#
# Each of the "ways" names a server, and says whether the scan goes on with copies that the change
# has outdated, with new ones, or with none.  A third word moves the scan from the backend to a
# "worker" that runs the whole plan, or to one whose scan is "parallel".  The default is @ways
# and, with a point, @worker_ways too.  "no_copies" says that the scan is of a kind that reads none.
sub race
{
	my ($name, %race) = @_;

	for my $way (@{ $race{ways} // [ @ways, $race{point} ? @worker_ways : () ] })
	{
		my ($server, $copies, $process) = (split(' ', $way), 'backend');

		subtest "$name, on the $server with $copies copies, $process" => \&race_once,
		  $server, $copies, $process, %race;
	}
	return;
}

1;
