# COPY prefetches the leaves for its next keys where that can gain, and inserts what it always did.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

plan skip_all => 'read-ahead takes its place' if $ENV{PG_TEST_SLOW_READS};

my $node = start_lookup_node('main', shared_buffers => '64MB');
my $session = LookupTest->new($node);
my $file = $node->basedir . '/rows';

$session->sql(
	q{CREATE EXTENSION amcheck;
	CREATE EXTENSION pg_prewarm;
	CREATE FUNCTION prefetched() RETURNS bigint AS 'buffers', 'buffers_test_prefetched' LANGUAGE C}
);

# Each case: its name, the key of row n, the least and most of 400 keys that are prefetched, and what is unusual.
my @cases = (
	[ 'random integers', 'hashint4(n)', 200, 400 ],
	[ 'random uuids', 'md5(n::text)::uuid', 200, 400 ],
	[ 'rising keys', 'n * 1000::bigint', 16, 80 ],
	[ 'few values', 'hashint4(n) % 100', 16, 80 ],
	[ 'NULLs', 'NULL::int', 16, 80 ],
	[ 'leaves that are in no buffer', 'hashint4(n)', 16, 80, warm => 'read' ],
	[ 'rows that fill gaps', 'hashint4(n)', 16, 80, first => 'DELETE FROM t WHERE key % 10 = 0; VACUUM t;' ],
	[ 'text', 'md5(n::text)', 0, 0 ],
	[ 'a small index', 'hashint4(n)', 0, 0, rows => 2000 ],
	[ 'a partial index', 'hashint4(n)', 0, 0, after => 'WHERE key <> 0' ],
	[ 'an expression', 'hashint4(n)', 0, 0, columns => '(key / 2)' ],
	[ 'a temporary table', 'hashint4(n)', 0, 80, kind => 'TEMP', first => 'SELECT count(*) FROM t;' ],
	[ 'buffers.lookups = off', 'hashint4(n)', 0, 0, lookups => 'off' ]);

for (@cases)
{
	my ($name, $key, $least, $most, %given) = @$_;
	my %case = (rows => 30000, kind => '', columns => 'key', after => '', first => '', lookups => 'on', warm => 'buffer', %given);

	$session->sql(
		"CREATE $case{kind} TABLE t AS SELECT $key AS key FROM generate_series(1, $case{rows}) n;
		CREATE INDEX t_key ON t ($case{columns}) WITH (fillfactor = 10, deduplicate_items = off) $case{after};
		$case{first}
		COPY (SELECT $key FROM generate_series(40001, 40400) n) TO '$file';
		SELECT pg_prewarm('t_key', '$case{warm}');
		SET buffers.lookups = $case{lookups}");
	my ($before, $rows) = split /\|/, $session->sql('SELECT prefetched(), count(*) FROM t TABLESAMPLE system (100)');

	$session->sql("COPY t FROM '$file'");
	my $keys = $session->sql("SELECT prefetched() - $before");

	ok($keys >= $least && $keys <= $most, "$name: $keys keys are prefetched");
	is($session->sql(q{SELECT bt_index_check('t_key', true), count(*) FROM t}),
		'|' . ($rows + 400), "$name: the index has every row");
	$session->sql('DROP TABLE t');
}

done_testing();
