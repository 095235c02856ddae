# Without preloading the library is harmless, and every use says what to do.
use strict;
use warnings;

use BuffersTest;
use Test::More;

my $node = start_node('main', shared_preload_libraries => '');

$node->safe_psql('postgres', 'CREATE TABLE t AS SELECT 1 AS id');
is($node->safe_psql('postgres', "LOAD 'buffers'; SELECT id FROM t"), 1, 'LOAD is harmless');

for my $use (
	qw{pages relations summary usage_counts stats index_stats miss_causes},
	qw{unpin(1) drop_all() reset_stats() verify()},
	'prewarm(NULL)',
	map { "$_('t', 1)" } qw(prewarm drop_relation residency read pin))
{
	my (undef, undef, $error) =
	  $node->psql('postgres', "\\set VERBOSITY verbose\nSELECT * FROM buffers.$use");

	like($error, qr/ERROR:  55000: .*\nHINT:  Add "buffers" to shared_preload_libraries/,
		"$use says what to add");
}

done_testing();
