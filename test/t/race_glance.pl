# A scan judges rows on a pinned page without its lock, and takes the lock if a writer was there.
use strict;
use warnings;

use BuffersTest;
use Config;
use RaceTest;
use Test::More;

plan skip_all => 'other processors always take the lock' unless $Config{archname} =~ /^x86_64/;

my $primary = start_node('primary', enable_seqscan => 'off', enable_bitmapscan => 'off');
my $standby = start_standby($primary, 'standby');
my ($main, $writer) = map { session($primary) } 1 .. 2;
my $query = 'SELECT sum(v) FROM t WHERE k <= 10';
my $lock = q{SELECT lock_page('t', 0)};

$main->must(
	q{CREATE FUNCTION lock_page(regclass, int) RETURNS void
	  AS 'buffers', 'buffers_test_lock_page' LANGUAGE C});

# One page of frozen rows, which gets no copy as it is not all-visible.
sub race
{
	my ($name, $node, $steps) = @_;

	return subtest $node->name . ": $name" => sub {
		$main->must(
			q{CREATE TABLE t AS SELECT n AS k, n AS v FROM generate_series(1, 50) n;
			  CREATE INDEX ON t (k); VACUUM FREEZE t; DELETE FROM t WHERE k = 50});
		$primary->wait_for_catchup($standby);
		my $reader = session($node);

		$reader->must("$query; SELECT buffers.reset_stats()");
		$steps->($reader);
		is($reader->finish, 55, 'the rows are those of the snapshot');
		is(counted($reader, 'lookups'), 1, 'from a served scan');
		$reader->quit;
		$main->must('DROP TABLE t');
	};
}

for my $node ($primary, $standby)
{
	# The scan would stand at the first of these points that it came to.
	race 'a quiet page is not locked', $node, sub {
		my ($reader) = @_;
		my $locking = $node->data_dir . "/stopped.$reader->{pid}.rows-locking";

		$reader->must(q{SET buffers.stop_at = 'rows-locking'});
		$reader->start($query)->await('its end', sub { $reader->is_done || -e $locking });
		ok(!unlink($locking), 'the scan ends without the lock');
	};

	for my $point (qw(glance-begun glance-read))
	{
		race "a writer comes and goes at $point", $node, sub {
			$_[0]->stop($query, $point, 'rows-locking');
			$main->must('INSERT INTO t VALUES (5, 1000)');
			$primary->wait_for_catchup($standby);
			$_[0]->advance;
		};
	}
}

race 'a writer is there at the beginning', $primary, sub {
	$writer->stop($lock, 'server-page-locked');
	$_[0]->must(q{SET buffers.stop_at = 'glance-begun'});
	$_[0]->start($query)->sleeps('LWLock');
	$writer->finish;
};

race 'a writer is there at the end', $primary, sub {
	$_[0]->stop($query, 'glance-read');
	$writer->stop($lock, 'server-page-locked');
	$_[0]->advance->sleeps('LWLock');
	$writer->finish;
};

done_testing;
