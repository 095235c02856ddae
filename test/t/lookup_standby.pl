# Lookups on a hot standby, and across its promotion.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Replay;
use ScanShapes;
use Test::More;

my $primary = start_lookup_node('primary');
disable_checksums($primary);
my $standby = start_standby($primary, 'standby', max_standby_streaming_delay => -1);
my $writer = LookupTest->new($primary);
my ($reader, $old) = map { LookupTest->new($standby) } 1 .. 2;
my $join = 'SELECT count(*), sum(price) FROM generate_series(1, 3000) g JOIN item ON id = g';
my $keys_only = 'SELECT count(id) FROM generate_series(1, 3000) g JOIN item ON id = g';
my $range = 'SELECT * FROM item WHERE id > 20';

sub replay
{
	$writer->sql($_[0]);
	await_replay($writer, $reader);
	return;
}

# A standby is slow to set hint bits, and a copy needs them or frozen rows.
replay(
	'CREATE EXTENSION pageinspect;
	CREATE TABLE item (id int PRIMARY KEY, price int) WITH (fillfactor = 50);
	INSERT INTO item SELECT id, 1 FROM generate_series(1, 100) id; VACUUM FREEZE item'
);
$reader->served('on a standby', $join, rows => '100|100');
$reader->warm($join);
is($reader->measure($join)->{originals}, 0, 'with rows from copies');

for my $case (
	[ 'an update', 'UPDATE item SET price = 2', 100, 200 ],
	[ 'its VACUUM', 'VACUUM item', 100, 200 ],
	[
		'splits', 'INSERT INTO item SELECT id, 1 FROM generate_series(101, 3000) id; VACUUM item',
		3000, 3100
	],
	[ 'a delete', 'DELETE FROM item WHERE id > 50', 50, 100 ],
	[ 'page deletion and truncation', 'VACUUM item', 50, 100 ],
	[
		'TRUNCATE',
		'TRUNCATE item; INSERT INTO item SELECT id, 3 FROM generate_series(1, 60) id;
			VACUUM FREEZE item',
		60,
		180
	]
  )
{
	my ($name, $change, $count, $sum) = @$case;

	$reader->prewarm(qw(item item_pkey));
	replay($change);
	$reader->served("after replay of $name", $join, rows => "$count|$sum");
	$reader->served('index-only too', $keys_only, rows => $count, plan => qr/Index Only/, no_copies => 1);
	$reader->served("a range too, by $_", "$range ORDER BY id DESC", setup => only_plan($_))
	  for qw(indexscan bitmapscan);
}

# A page can be all-visible on the primary while a snapshot here must not see one of its rows.
# Replay of VACUUM would end that snapshot, so the flag is set in the file, and brought over
# by the full-page image of a row lock.
my $notes = 'SELECT count(body) FROM generate_series(1, 20) g LEFT JOIN note ON id = g';
replay(q{CREATE TABLE note (id int PRIMARY KEY, body text); INSERT INTO note VALUES (1, 'old')});
$old->sql("BEGIN ISOLATION LEVEL REPEATABLE READ; $notes");
replay(q{INSERT INTO note VALUES (2, 'new'); SELECT FROM note});
$writer->quit;
patch_relation($primary, 'note', 10, pack 'S', 4);
$writer = LookupTest->new($primary);
replay('SELECT FROM note FOR SHARE');
$reader->warm($notes);
is($reader->measure($notes)->{originals},
	0, 'a new snapshot reads the all-visible page from a copy');
$old->answers('an old snapshot does not trust the flag', "$notes; COMMIT", '1');

# The primary kills entries of rows that a snapshot here still sees, and a full-page image
# brings its LP_DEAD marks over.
$old->sql("BEGIN ISOLATION LEVEL REPEATABLE READ; $join");
replay("DELETE FROM item WHERE id > 40; $join; CHECKPOINT; INSERT INTO item VALUES (99, 1000)");
is($reader->sql(q{SELECT count(*) FROM bt_page_items('item_pkey', 1) WHERE dead}),
	20, 'entries are marked dead on the standby');
$reader->served('a new snapshot', $join, rows => '41|1120');
$old->answers('an old snapshot ignores the marks', $join, '60|180');
for my $scan (qw(bitmapscan indexscan))
{
	$old->answers("so does its $scan of a range",
		only_plan($scan) . "; SELECT count(price) FROM ($range ORDER BY id DESC) _", 40);
}
$old->sql(
	'DECLARE c NO SCROLL CURSOR FOR
	SELECT id + price FROM generate_series(1, 99) g JOIN item ON id = g; MOVE 30 c'
);

$standby->promote;
$standby->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'no promotion';
$reader->answers(
	'a session writes after promotion',
	"UPDATE item SET price = 0 WHERE id = 35; $join",
	'41|1117'
);
$old->answers('a transaction begun in recovery still ignores the marks', $join, '60|180');
$old->answers('and its cursor goes on', 'FETCH ALL c; COMMIT', join "\n", 34 .. 63);
$reader->sql('VACUUM item');
$old->served('after promotion', $join, rows => '41|1117');

is($reader->pinned, 0, 'no frame stays pinned');
pool_is_sound($standby);
$_->quit for $writer, $reader, $old;

done_testing();
