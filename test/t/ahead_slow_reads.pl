# Read-ahead starts by itself when reads prove slow, also in a backend that has seen many fast ones.
use strict;
use warnings;

use AheadTest;
use BuffersTest;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'every read is taken to be slow' if $ENV{PG_TEST_SLOW_READS};

my $node = start_ahead_node('main');
my $flag = $node->data_dir . '/tardy';
my $sum = 'SELECT count(*), sum(n) FROM';

$node->safe_psql('postgres', 'CREATE TABLE many AS SELECT id, name FROM big WHERE n % 2 = 0 ORDER BY token; ANALYZE many');
configure($node, 'buffers.test_slow_reads' => 'off');
restart_with($node, 'tardy');

# By an integer we read the index ourselves, and by collated text the server does.
for my $key ('id', 'name')
{
	my $session = AheadTest->new($node);

	$session->sql("SET enable_hashjoin = off; SET enable_mergejoin = off");

	# On a busy machine a read can sleep by chance, which allows some hundred pieces of advice.
	$session->advises("by $key: reads from the kernel's cache get little or no advice", "$sum many JOIN big USING ($key)", 0, 0.4);

	append_to_file($flag, '');
	$session->advises("by $key: slow ones get advice within a few reads", "$sum wanted JOIN big USING ($key)", 0.6, 1.25);
	unlink $flag;
}

done_testing();
