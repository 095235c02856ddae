# Searching a B-tree that changes, fetching rows from copies, and killing dead entries.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main');
my ($session, $other) = map { LookupTest->new($node) } 1 .. 2;

$session->sql('CREATE EXTENSION pageinspect; CREATE EXTENSION amcheck');

# create_table($rows, $index_options): t holds the (k, v) pairs of a query, and is cached.
sub create_table
{
	my ($rows, $index_options) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS t;
		CREATE TABLE t (k int, v int) WITH (vacuum_truncate = off, vacuum_index_cleanup = on);
		CREATE INDEX t_k ON t (k) WITH (@{[ $index_options // 'deduplicate_items = off' ]});
		INSERT INTO t $rows;
		VACUUM t"
	);
	cache();
	return;
}

sub cache { return $other->sql(q{SELECT buffers.prewarm('t'), buffers.prewarm('t_k')}); }
sub series { return "generate_series($_[0], $_[1]) g"; }
sub total { return 'SELECT count(v), sum(v) FROM ' . series(@_) . ' LEFT JOIN t ON k = g'; }

# Fetches one row, runs the changes in another session, and tests the rest of the rows.
sub interrupted
{
	my ($name, $query, $changes, @expected) = @_;
	my $first = $session->measure("BEGIN; DECLARE c NO SCROLL CURSOR FOR $query; FETCH c");

	$other->sql($changes);
	cache();
	my $rest = $session->measure('FETCH ALL c; COMMIT');
	is_deeply(
		[ $first->{copy_hits} + $rest->{copy_hits} > 0, split /\n/, "$first->{rows}\n$rest->{rows}" ],
		[ 1, @expected ], $name);
	return;
}

sub dead_entries
{
	return $session->sql(q{SELECT count(*) FROM bt_page_items('t_k', 1) WHERE dead});
}

# The root

create_table('SELECT 1, 1 WHERE false');
$session->sql('PREPARE totals AS ' . total(1, 5000));
$session->answers_without_copies('an index with no root', 'EXECUTE totals', '0|NULL');
$session->sql('INSERT INTO t VALUES (1, 1)');
$session->answers('its first root', 'EXECUTE totals', '1|1');
$other->sql('INSERT INTO t SELECT g, 1 FROM ' . series(2, 5000));
my $grown = $session->answers('a root that has split', 'EXECUTE totals', '5000|5000');
cmp_ok($grown->{copy_hits} + $grown->{originals}, '<=', 4 * 5000, 'is not walked from left to right');

# Deleting all leaves but the last makes that one the fast root.  Then it goes too.
$other->sql('DELETE FROM t WHERE k < 4990; VACUUM t');
$session->quit;
$session = LookupTest->new($node);
is($session->sql(q{SELECT level, fastlevel FROM bt_metap('t_k')}), '1|0',
	'a leaf is the fast root');
$session->answers('a fast root', total(1, 9000), '11|11');
$other->sql('INSERT INTO t SELECT g, 1 FROM '
	  . series(5001, 7000)
	  . '; DELETE FROM t WHERE k <= 6000; VACUUM t; SELECT txid_current(); VACUUM t;'
	  . 'INSERT INTO t SELECT g, 1 FROM '
	  . series(7001, 9000));
$session->answers('a remembered root that was deleted and reused', total(1, 9000), '3000|3000');

create_table('SELECT g * 100, g FROM ' . series(1, 50));
interrupted(
	'the root splits between two searches of one scan',
	'SELECT v FROM ' . series(1, 50) . ' JOIN t ON k = g * 100',
	'INSERT INTO t SELECT g, 0 FROM ' . series(1, 5000),
	1 .. 50
);

# Runs of equal keys

for my $options ('deduplicate_items = off', 'deduplicate_items = on')
{
	create_table('SELECT g % 3, g FROM ' . series(1, 9000), $options);
	$session->served("equal keys over several leaves, $options", "SELECT $_ FROM t WHERE k = 1")
	  for 'ctid, v', 'k';
	interrupted(
		'whose leaves split in mid-scan',
		'SELECT v FROM t WHERE k = 1',
		'INSERT INTO t SELECT g % 2, 0 FROM ' . series(1, 9000),
		map { 3 * $_ + 1 } 0 .. 2999
	);
}

# The scan has listed the first leaf's entries, dead ones too, and knows its right sibling.
create_table('SELECT 1, g FROM ' . series(1, 3000));
$other->sql('DELETE FROM t WHERE v BETWEEN 3 AND 2900 AND v <> 250');
interrupted(
	'leaves are deleted and line pointers freed in mid-scan',
	'SELECT v FROM t WHERE k = 1',
	'VACUUM t', 1, 2, 250, 2901 .. 3000
);
cmp_ok(
	$session->sql(
		q{SELECT count(*) FROM generate_series(1, 8) g, bt_page_stats('t_k', g) WHERE type = 'd'}),
	'>', 0,
	'leaves were deleted'
);

create_table('SELECT 1, g FROM ' . series(1, 300));
$other->sql('DELETE FROM t WHERE v > 5');
$session->sql('BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT k FROM t WHERE k = 1; FETCH c');
$other->start('VACUUM t')->sleeps('BufferPin');
$session->answers_without_copies('VACUUM waits for the leaf of an index-only scan, which skips the dead rows',
	'FETCH ALL c; COMMIT', join "\n", (1) x 4);
$other->finish;

create_table('SELECT 1, g FROM ' . series(1, 100));
$other->sql('DELETE FROM t WHERE v > 5');
interrupted(
	'freed line pointers are reused in mid-scan',
	'SELECT v FROM t WHERE k = 1',
	'VACUUM t; INSERT INTO t SELECT 2, 0 FROM ' . series(1, 50) . '; UPDATE t SET v = -v; VACUUM t',
	1 .. 5
);

# Heap pages

create_table('SELECT g, 1 FROM ' . series(1, 50));
$session->sql('BEGIN ISOLATION LEVEL REPEATABLE READ; ' . total(1, 99));
$other->sql(
	'UPDATE t SET v = 2; DELETE FROM t WHERE k > 40; INSERT INTO t VALUES (60, 100); VACUUM t');
cache();
$session->answers('an old snapshot sees the old rows', total(1, 99), '50|50');
$other->answers('a new one the new', total(1, 99), '41|180');
$session->sql('COMMIT');
$other->sql('BEGIN; UPDATE t SET v = 3; INSERT INTO t VALUES (70, 1000)');
cache();
$session->answers('uncommitted changes are hidden, though their page has a copy',
	total(1, 99), '41|180');
$other->answers('except from their own transaction', total(1, 99), '42|1123');
$other->sql('ROLLBACK');

create_table('SELECT g, 1 FROM ' . series(1, 20));
$session->sql('UPDATE t SET v = v + 1;' x 3 . 'VACUUM t');
is(
	$session->sql(q{SELECT count(*) FROM heap_page_items(get_raw_page('t', 0)) WHERE lp_flags = 2}),
	20, 'HOT chains are pruned to redirects'
);
$session->warm(total(1, 20));
$session->served('redirects',
	'SELECT t.ctid, t.xmin, v FROM ' . series(1, 20) . ' JOIN t ON k = g');
is($session->measure(total(1, 20))->{originals}, 0, 'which are followed on the copy');

create_table('VALUES (1, 10)');
$session->sql(
	'BEGIN; UPDATE t SET v = 11; ROLLBACK; VACUUM t; INSERT INTO t VALUES (2, 20); VACUUM t');
is($session->sql(q{SELECT t_ctid FROM heap_page_items(get_raw_page('t', 0))}),
	"(0,2)\n(0,2)", 'an aborted update leaves a link to what is now another row');
$session->warm(total(1, 2));
$session->served('a row with a stale link', 'SELECT ctid, v FROM t WHERE k = 1',
	rows => '(0,1)|10');
is($session->measure(total(1, 2))->{originals}, 0, 'which is read from the copy');

# Dead entries

for my $columns ('v', 'k')
{
	my $lookup = "SELECT count($columns) FROM t WHERE k = 1";
	my $copies = $columns eq 'v' ? 1 : 0;    # an index-only scan pins its leaf

	create_table('SELECT g % 2, g FROM ' . series(1, 100));
	$other->sql('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$session->sql('DELETE FROM t WHERE k + 0 = 1 AND v > 20');
	$session->answers_with($copies, "a scan for $columns passes deleted rows", $lookup, '10');
	is(dead_entries(), 0, 'and kills none that a snapshot can see');
	$other->sql('COMMIT; SELECT txid_current()');
	$session->answers_with($copies, 'it passes them again', $lookup, '10');
	is(dead_entries(), 40, 'and now kills them');
	like($session->observe('on', $lookup, script => 1)->{counts},
		qr/^t_k\|1\|10\|/m, 'so the next scan does not read them');
}

create_table('SELECT g % 2, g FROM ' . series(1, 100));
$session->sql('DELETE FROM t WHERE k + 0 = 1 AND v < 20');
$session->answers('a scan that stops early', 'SELECT v FROM t WHERE k = 1 LIMIT 1', '21');
is(dead_entries(), 10, 'kills what it has passed');

# The server sets HEAP_XMAX_COMMITTED on each deleted row that it judges.
create_table('SELECT g, g FROM ' . series(1, 40));
$session->sql('DELETE FROM t WHERE v <> 10');
$session->answers('a scan that stops among deleted rows', 'SELECT v FROM t WHERE k > 0 ORDER BY k LIMIT 1', '10');
is($session->sql(q{SELECT count(*) FROM heap_page_items(get_raw_page('t', 0)) WHERE t_infomask & 1024 <> 0}),
	9, 'has only those judged that it passed');

create_table('SELECT g, g FROM ' . series(1, 100));
$session->sql('DELETE FROM t WHERE v % 2 = 0');
$session->answers('each search of a join', total(1, 100), '50|2500');
is(dead_entries(), 50, 'kills its own');

create_table('SELECT g % 2, g FROM ' . series(1, 100), 'deduplicate_items = on');
$session->sql('REINDEX INDEX t_k; DELETE FROM t WHERE k + 0 = 0 OR v <> 51');
cache();
$session->answers('posting lists with dead rows', total(0, 1), '1|51');
is(dead_entries(), 1, 'are killed only if all their rows are dead');
$session->served('after that', total(0, 1), rows => '1|51');

create_table('SELECT 5, g FROM ' . series(1, 40));
$session->sql('DELETE FROM t WHERE v BETWEEN 2 AND 20');
interrupted(
	'entries move along a leaf while a scan has some to kill',
	'SELECT v FROM t WHERE k = 5',
	'INSERT INTO t SELECT 1, 1 FROM ' . series(1, 30),
	1, 21 .. 40
);
$session->served('no live entry was killed', total(1, 5), rows => '51|641');
is($session->sql(q{SELECT bt_index_check('t_k', true)}), '', 'amcheck agrees');

# Keys

$session->sql(
	q{DROP TABLE t; CREATE TABLE t (k int2, v int);
	CREATE INDEX ON t (k DESC, v NULLS FIRST);
	INSERT INTO t SELECT nullif(g / 3, 2), nullif(g % 3, 1) FROM generate_series(0, 2999) g; VACUUM t}
);
$session->served(
	'null matches nothing, in a key or in the index',
	'SELECT k, v FROM (VALUES (0, 0), (NULL, 0), (0, NULL), (2, 0), (3, 1), (999, 2)) _(a, b)
		JOIN t ON k = a AND v = b',
	rows => "0|0\n999|2"
);
$session->served(
	'a wide key is not truncated',
	'SELECT k FROM unnest(ARRAY[7, 65543, 4294967303, -65529]) g JOIN t ON k = g',
	rows => "7\n7\n7"
);

SKIP:
{
	skip 'this server has no ICU', 1
	  unless $session->sql(q{SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'});
	$session->sql(
		q{CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE word AS SELECT unnest('{a,B,b,c}'::text[]) COLLATE caseless AS k;
		CREATE INDEX ON word (k)});
	$session->served("the index's collation says what is equal",
		q{SELECT k FROM word WHERE k = 'b'}, rows => "B\nb", no_copies => 1);
}

is($session->pinned, 0, 'no frame stays pinned');
pool_is_sound($node);
$_->quit for $session, $other;

done_testing();
