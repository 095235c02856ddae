# A write in flight against redirtying, a second flush, truncation and drops.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $node = start_node(
	'writes',
	shared_preload_libraries => 'buffers, pagefile',
	'buffers.size' => '1MB');
my ($main, $writer, $other) = map { session($node) } 1 .. 3;
$main->must('CREATE EXTENSION pagefile');

my $path = $node->data_dir . '/pagefile/1';
my $flush = 'SELECT pagefile_flush(1)';
my $evict = 'SELECT count(pagefile_read(2, n)) FROM generate_series(1, 1000) AS n';
my $redirty = q{SELECT pagefile_write(1, 0, 'new')};

sub stored { return -e $path ? substr(slurp_file($path), 0, 3) : ''; }
sub cached { return $main->must(q{SELECT encode(rtrim(pagefile_read(1, 0), '\x00'), 'escape')}); }
sub dirty { return $main->must('SELECT dirty FROM buffers.summary'); }

# Each race starts with one page in the pool, which is dirty.
sub race
{
	my ($name, $steps) = @_;

	return subtest $name => sub {
		$main->must(q{SELECT pagefile_drop(1), pagefile_drop(2), pagefile_write(1, 0, 'old')});
		$steps->();
		is($main->must('SELECT pinned FROM buffers.summary'), 0, 'no pin is left');
		is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
	};
}

race 'a page is dirtied while a flush writes it' => sub {
	$writer->stop($flush, 'write-copied');
	is($other->run($redirty), '', 'the change does not wait');
	is($writer->finish, '', 'the flush ends');
	is(stored(), 'old', 'with the image that it took');
	is(dirty(), 1, 'the page stays dirty');
	$main->must($flush);
	is(stored() . dirty(), 'new0', 'until the next flush');
};

race 'a page is dirtied while an eviction writes it' => sub {
	$writer->stop($evict, 'write-copied');
	$other->must($redirty);
	is($writer->finish, 1000, 'the evictor gets its frames');
	is(stored(), 'new', 'by writing the page again');
};

race 'a flush meets an older write in flight' => sub {
	$writer->stop($flush, 'write-copied');
	$other->start("$redirty; $flush")->sleeps;
	is($_->finish =~ s/\n//r, '', 'a flush ends') for $writer, $other;
	is(stored(), 'new', 'the newer image lands last');
};

race 'a flush meets an eviction of its only dirty page' => sub {
	$writer->stop($evict, 'write-copied');
	$other->start($flush)->sleeps;
	$writer->advance;
	is($other->finish, '', 'the flush ends');
	is(stored(), 'old', 'once the page is written');
	$writer->finish;
};

for my $discard ('pagefile_truncate(1, 0)', 'pagefile_drop(1)')
{
	race "$discard meets a write in flight" => sub {
		$writer->stop($evict, 'write-copied');
		$other->start("SELECT $discard")->sleeps;
		is($writer->finish, 1000, 'the evictor gets its frames');
		is($other->finish, '', 'the discard ends');
		is(stored() . cached(), '', 'the page is in neither the file nor the pool');
	};
}

race 'a write begins after a truncation has listed its page' => sub {
	$other->stop('SELECT pagefile_truncate(1, 0)', 'discard-listed');
	$writer->stop($evict, 'write-copied');
	$other->advance->sleeps;
	$_->finish for $writer, $other;
	is(stored() . cached(), '', 'the page is in neither the file nor the pool');
};

race 'a clean page is pinned, dirtied and unpinned under the header lock' => sub {
	$main->must($flush);
	$other->stop('SELECT buffers.drop_all()', 'claim-slots-empty');
	$writer->must($redirty);
	is($other->finish, 0, 'the frame is not taken');
	is(cached(), 'new', 'the change is kept');
};

done_testing;
