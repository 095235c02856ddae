# Which pages are copied, and when a copy stops being trusted.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node(
	'main',
	shared_buffers => '2MB',
	wal_level => 'minimal',
	max_wal_senders => 0,
	wal_skip_threshold => 0,
	allow_in_place_tablespaces => 'on'
);

# With checksums, setting the all-visible bit would move the LSN as well.
disable_checksums($node);
my $session = LookupTest->new($node);
my $join =
  'SELECT count(price), sum(price) FROM generate_series(1, 200) g LEFT JOIN item ON id = g';

$session->sql(
	q{
	CREATE EXTENSION pageinspect;
	CREATE EXTENSION pg_buffercache;
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT generate_series(1, 13000) AS id;
	CREATE INDEX ON filler (id)}
);

sub create_items
{
	$session->sql(
		'DROP TABLE IF EXISTS item;
		CREATE TABLE item (id int PRIMARY KEY, price int);
		INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id'
	);
	return;
}

sub copies_of
{
	return $session->sql("SELECT count(*) FROM all_pages WHERE relation = '$_[0]'::regclass");
}

sub originals_of
{
	my ($relation, $aggregate) = @_;

	return $session->sql(
		"SELECT $aggregate FROM pg_buffercache
		WHERE relfilenode = pg_relation_filenode('$relation') AND relforknumber = 0"
	);
}

# Reads twice as many pages as shared_buffers holds.
my $flood = 'SET buffers.lookups = off;
	SELECT count(f.ctid) FROM generate_series(1, 13000, 22) g JOIN filler f ON id = g;
	RESET buffers.lookups';

sub lsn_of { return $session->sql("SELECT lsn FROM page_header(get_raw_page('$_[0]', $_[1]))"); }

create_items();
$session->sql('VACUUM item');
$session->warm($join);
is($session->measure($join)->{originals}, 0, 'a warm join asks the server for no page');

# A page earns its copy by eight visits that count, and one visit in 16 does.
my $visits = 'SELECT count(price) FROM generate_series(1, %d) g JOIN item ON id = 7 + g * 0;';
my $change = 'UPDATE item SET price = 1 WHERE id + 0 = 9;';
$session->sql('SELECT buffers.drop_all();' . sprintf $visits, 7);
is(copies_of('item'), 0, 'a few visits earn no copy');
$session->sql(sprintf $visits, 1000);
is(copies_of('item'), 1, 'a thousand do');
$session->sql($change . sprintf $visits, 1);
is(copies_of('item'), 0, 'a scan drops an outdated copy');
unlike(
	$session->sql(
		join '', ("$change VACUUM item;", sprintf($visits, 7), q{SELECT relation FROM all_pages;}) x 100),
	qr/^item$/m,
	'and a page that keeps changing earns none');
create_items();
$session->sql('VACUUM item');
$session->warm($join);

# Both pages end up as full as before and with the same flags: only their LSNs tell.
$session->sql(
	'DELETE FROM item WHERE id = 100; VACUUM (INDEX_CLEANUP on) item;
	INSERT INTO item VALUES (150, 1000); VACUUM item'
);
is_deeply(
	[ @{ $session->measure('SELECT price FROM item WHERE id = 150') }{qw(rows copy_hits originals)} ],
	[ 1000, 0, 2 ],
	'a new LSN outdates a copy');
$session->warm($join);

$session->sql("$flood;" x 4);
is(originals_of('item', 'count(*)'), 0, 'the server evicts the originals');
$session->sql('UPDATE item SET price = 2000 WHERE id = 150; VACUUM item; ' . "$flood;" x 4);
$session->answers('a change is seen after its page has left shared_buffers', $join, '100|2099');
$session->sql("$flood;" x 4);
is($session->answers('so is no change', $join, '100|2099')->{refreshes}, 0, 'with no new copy');

# Nothing but hits keeps the originals in shared_buffers here.
my $reads = 0;
$session->warm($join);
for my $part (0 .. 23)
{
	$session->sql($flood =~ s/\(1, 13000,/(1 + $part % 6 * 2100, ($part % 6 + 1) * 2100,/r);
	$reads += $session->measure($join)->{originals};
}
is($reads, 0, 'the server keeps the originals of hot copies');

create_items();
$session->answers('a page that is not all-visible is served', $join, '100|100');
is(copies_of('item'), 0, 'but not copied');
$session->sql(q{SELECT buffers.read('item', 0)});
my $lsn = lsn_of('item', 0);
$session->sql('VACUUM item');
is(lsn_of('item', 0), $lsn, 'VACUUM marks a page all-visible with no new LSN');
$session->warm($join);
is($session->measure($join)->{originals}, 0, 'which outdates a copy that is not');

my $heat = "DO 'BEGIN FOR i IN 1 .. 20 LOOP PERFORM FROM ($join) _; END LOOP; END'";

# Until its commit, a table with a new file changes with no WAL and no LSN.
$session->sql("PREPARE totals AS $join; EXECUTE totals; BEGIN; TRUNCATE item");
for my $rows (50, 100)
{
	$session->answers_without_copies(
		'a table that skips WAL is read without copies',
		"INSERT INTO item SELECT id, 3 FROM generate_series($rows - 49, $rows) id; $heat; EXECUTE totals",
		"$rows|@{[ 3 * $rows ]}");
}
$session->sql('COMMIT; VACUUM item');
is(lsn_of('item', 0) . ' ' . lsn_of('item_pkey', 1), '0/0 0/0', 'its pages keep an LSN of 0');
$session->answers_without_copies('so it is after its commit', "$heat; EXECUTE totals", '100|300');
is(copies_of('item') + copies_of('item_pkey'), 0, 'with no copy of those pages');

create_items();
$session->sql("BEGIN; REINDEX INDEX item_pkey; UPDATE item SET id = -id WHERE id = 100; $heat");
is(copies_of('item_pkey'), 0, 'an index that skips WAL gets no copy');
$session->sql('COMMIT');

# The moved pages keep their LSNs, and then change without a new one.
create_items();
$session->sql(q{CREATE TABLESPACE elsewhere LOCATION ''; VACUUM item});
$session->sql("BEGIN; ALTER TABLE item SET TABLESPACE elsewhere; $heat");
is(copies_of('item'), 0, 'nor does a table that skips it while its index does not');
$session->answers('whose changes are seen', "DELETE FROM item WHERE id > 90; $join; COMMIT", '90|90');

# The visibility map changes with no new LSN, so it is never copied.
my $keys_only = 'SELECT count(id) FROM generate_series(1, 200) g JOIN item ON id = g';
create_items();
$session->sql('VACUUM item');
$session->prewarm('item', 'item_pkey');
$session->sql("$keys_only; DELETE FROM item WHERE id > 60");
$session->answers_without_copies('an index-only scan sees a cleared visibility map bit', $keys_only, '60');

create_items();
$session->sql('VACUUM item');
$session->warm($join);
$session->sql('DELETE FROM item; VACUUM item; INSERT INTO item VALUES (7, 7); VACUUM item');
$session->answers('a block that was truncated away and came back', $join, '1|7');
$session->sql(
	'ALTER TABLE item SET UNLOGGED; UPDATE item SET price = 8; ALTER TABLE item SET LOGGED');
$session->answers_without_copies('a table that was unlogged for a while', $join, '1|8');

# The first row's last bytes lie where line pointer 2042 would, and look like one that leads to
# that row.  The second row's line pointer redirects to a heap-only tuple, at number 3.
$session->sql(
	'CREATE TABLE stray (id int PRIMARY KEY, bytes int);
	INSERT INTO stray VALUES (1, 8160 | (1 << 15) | (32 << 17)), (2, 0);
	UPDATE stray SET bytes = 1 WHERE id = 2; VACUUM stray'
);

# An index from before PostgreSQL 12, as pg_upgrade keeps it, has version 3 in its metapage,
# and allows no deduplication.
create_items();
pool_is_sound($node);
$session->quit;
patch_relation($node, 'stray_pkey', 8192 + 8160 + 4, pack 'S', 2042);
patch_relation($node, 'stray_pkey', 8192 + 8144 + 4, pack 'S', 3);
patch_relation($node, 'item_pkey', 28, pack 'L', 3);
patch_relation($node, 'item_pkey', 64, pack 'C', 0);
$session = LookupTest->new($node);
is($session->sql(q{SELECT version FROM bt_metap('item_pkey')}), 3, 'the index has the old format');
$session->prewarm('item_pkey');
$session->answers_without_copies("an index of that format is read by the server's code", $join, '100|100');

is($session->sql(q{SELECT string_agg(ctid::text, '') FROM bt_page_items('stray_pkey', 1)}),
	'(0,2042)(0,3)', 'two index entries are astray');
$session->sql(q{SELECT buffers.prewarm('stray')});
$session->answers('an offset past the last finds no row', 'SELECT bytes FROM stray WHERE id = 1', '');
$session->answers('nor does a heap-only tuple', 'SELECT bytes FROM stray WHERE id = 2', '');
$session->quit;

done_testing();
