# Validation of a copy against a writer, and against the server's eviction of the original.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

plan skip_all => 'it serves no scan, and needs its own shared_buffers' if $ENV{PG_TEST_SLOW_READS};

my $node = start_node('validation', shared_buffers => '1MB', 'buffers.lookups' => 'off');
my ($main, $reader) = map { session($node) } 1 .. 2;

$main->must("CREATE EXTENSION $_") for qw(pageinspect pg_buffercache pg_prewarm);
create_marked($main, 'flood', 300);

my $read = read_mark('page', 0);
my $update = q{UPDATE page SET mark = '<changed 0>'};

sub evict_original
{
	$main->must(q{SELECT pg_prewarm('flood') FROM generate_series(1, 5)});
	is( $main->must(
			q{SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('page')}),
		0,
		'the server has evicted the original');
	return;
}

# Each race starts with a current copy of a new table's page.
sub race
{
	my ($name, $steps) = @_;

	return subtest $name => sub {
		create_marked($main, 'page', 1);
		$reader->must("$read; SELECT buffers.reset_stats()");
		$steps->();
		is($main->must('SELECT * FROM buffers.verify()'), '', 'the pool is sound');
		$main->must('DROP TABLE page');
	};
}

race 'an update comes before the header is read' => sub {
	$reader->stop($read, 'validate-descriptor-read');
	$main->must($update);
	is($reader->finish, '<changed 0>', 'the reader sees it');
	is(counted($main, qw(hits refreshes)), '0|1', 'in a new copy');
};

race 'a delete changes only the LSN of the header' => sub {
	$reader->stop(q{SELECT t_xmax <> 0 FROM heap_page_items(buffers.read('page', 0))},
		'validate-descriptor-read');
	$main->must('DELETE FROM page');
	is($reader->finish, 't', 'the reader sees it');
};

race 'VACUUM sets the all-visible bit' => sub {
	$reader->stop(q{SELECT flags & 4 FROM page_header(buffers.read('page', 0))},
		'validate-descriptor-read');
	$main->must('VACUUM page');
	is($reader->finish, 4, 'the reader sees it');
};

race 'an update comes between the two reads of the header' => sub {
	$reader->stop($read, 'validate-header-read');
	$main->must($update);
	is($reader->finish, '<changed 0>', 'the reader sees it');
};

race 'an update comes after both' => sub {
	$reader->stop($read, 'validate-header-reread');
	$main->must($update);
	is($main->run($read), '<changed 0>', 'a later reader gets a new copy');
	is($reader->finish, '<page 0>', 'and the pinned one is not rewritten');
};

for my $point (qw(validate-descriptor-read validate-header-read validate-header-reread))
{
	race "the buffer is given to another page at $point" => sub {
		$reader->stop($read, $point);
		$main->must($update);
		evict_original();
		is($reader->finish, '<changed 0>', 'the reader does not trust that buffer');
	};
}

race 'the original is evicted unchanged' => sub {
	$reader->stop($read, 'validate-descriptor-read');
	evict_original();
	is($reader->finish, '<page 0>', 'the reader gets the page');
	is(counted($main, qw(hits refreshes)), '1|0', 'from the same copy');
};

race 'an update comes between mapping a frame and filling it' => sub {
	$main->must(q{SELECT buffers.drop_relation('page')});
	$reader->stop($read, 'load-mapped');
	$main->must($update);
	is($reader->finish, '<changed 0>', 'the copy has it');
	is($main->run($read), '<changed 0>', 'a later reader too');
	is(counted($main, qw(hits refreshes)), '1|0', 'from the same copy');
};

done_testing;
