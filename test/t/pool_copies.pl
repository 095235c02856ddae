# read() never returns an outdated page.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

# Checksums would make VACUUM set an LSN along with the all-visible flag.
my $checksums_are_default = qx(initdb --help) =~ /--no-data-checksums/;
my $node = start_node(
	'main',
	shared_buffers => '1MB',
	$checksums_are_default ? (initdb => ['--no-data-checksums']) : ());
my $main = session($node);

create_all_pages($node);
$main->must('CREATE EXTENSION pageinspect; CREATE EXTENSION pg_buffercache');
create_marked($main, 'item', 4);
create_marked($main, 'big', 500);

sub change_mark
{
	my ($old, $new) = @_;

	$main->must("UPDATE item SET mark = '<item $new>' WHERE mark = '<item $old>'");
	return;
}

sub evict_from_server
{
	my $left = "SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('item')";

	$main->must("SELECT count(get_raw_page('big', n)) FROM generate_series(0, 499) AS n")
	  while $main->must($left) > 0;
	return;
}

sub header
{
	my ($columns) = @_;

	return $main->must("SELECT $columns FROM page_header(buffers.read('item', 3))");
}

is($main->must("SELECT buffers.read('item', 0) = get_raw_page('item', 0)"),
	't', "a copy is the server's page");
$main->must("SELECT buffers.pin('item', 0)");
change_mark(0, 10);
is($main->must(read_mark('item', 0)), '<item 10>', 'an update shows, even if the old copy is pinned');

my $lsn = header('lsn');

is(header('flags & 4'), 0, 'a fresh page is not all-visible');
$main->must('VACUUM item');
is(header('lsn, flags & 4'), "$lsn|4", 'VACUUM sets the flag and no LSN, and that shows');

$main->must(read_mark('item', 1));
evict_from_server();
$main->must('SELECT buffers.reset_stats()');
is($main->must(read_mark('item', 1)), '<item 1>', 'a page that the server evicted');
is(counted($main, qw(hits misses refreshes)), '1|0|0', '... is not copied again');
change_mark(1, 11);
evict_from_server();
is($main->must(read_mark('item', 1)), '<item 11>', 'a page changed and then evicted');

$main->must(read_mark('item', 3));
$main->must("DELETE FROM item WHERE mark = '<item 3>'; VACUUM item");
like($main->run(read_mark('item', 3)), qr/past the end/, 'a page that VACUUM cut off');
$main->must("INSERT INTO item VALUES ('<item 13>', '')");
is($main->must(read_mark('item', 3)), '<item 13>', '... and the new page in its place');

my $standby = start_standby($node, 'standby');

is($standby->safe_psql('postgres', read_mark('item', 2)), '<item 2>', 'a standby keeps copies');
change_mark(2, 12);
$node->wait_for_catchup($standby);
is($standby->safe_psql('postgres', read_mark('item', 2)), '<item 12>', '... that follow replay');
is(stat_of($standby, 'refreshes'), 1, '... by a refresh');
pool_is_sound($standby);
$standby->stop;
pool_is_sound($node);

# Pages that could change without a new LSN: one of zeroes, and any written without WAL.
$main->must('VACUUM item');

my $file = $node->data_dir . '/' . $main->must("SELECT pg_relation_filepath('item')");

$main->quit;
$node->stop;
append_to_file($file, "\0" x 8192);
configure($node, wal_level => 'minimal', max_wal_senders => 0, wal_skip_threshold => 0);
$node->start;
$main = session($node);
$main->must("\\set VERBOSITY verbose\nSELECT");

is($main->must("SELECT buffers.read('item', 4) = decode(repeat('00', 8192), 'hex')"),
	't', 'a new page can be read');
is($main->must("SELECT buffers.prewarm('item')"), 4, '... but is not kept');
like($main->run("SELECT buffers.pin('item', 4)"),
	qr/55000: block 4 of relation "item" cannot be pinned/, '... or pinned');

$main->must('BEGIN');
create_marked($main, 'unwritten', 2);
like(
	$main->run("SAVEPOINT s; SELECT buffers.prewarm('unwritten')"),
	qr/55000: .*Commit the transaction first/s,
	'a table that is skipping WAL is refused');
$main->must('ROLLBACK TO s; COMMIT');
is($main->must(read_mark('unwritten', 1)), '<unwritten 1>', 'after the commit it can be read');
is($main->must("SELECT count(*) FROM all_pages WHERE relation = 'unwritten'::regclass"),
	0, '... but pages with no LSN are not kept');
pool_is_sound($node);

done_testing();
