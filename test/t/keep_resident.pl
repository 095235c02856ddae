# Kept relations stay in shared_buffers, as pg_buffercache sees it, within their allowance.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

# 4,096 buffers, of which 1,024 may be kept.
my $node = start_node('main', shared_buffers => '32MB');

sub sql { return $node->safe_psql('postgres', @_); }

sql(pages_sql('hot', 300) . pages_sql('plain', 300) . pages_sql('churn', 6000) . q{
	CREATE EXTENSION pg_buffercache;
	CREATE EXTENSION pg_prewarm;
	CREATE EXTENSION bloom;
	CREATE FUNCTION cached(rel regclass, usage int DEFAULT 0) RETURNS bigint LANGUAGE sql
	RETURN (SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode(rel)
	        AND relforknumber = 0 AND usagecount >= usage);
	CREATE FUNCTION pages(rel regclass) RETURNS bigint LANGUAGE sql
	RETURN pg_relation_size(rel) / 8192;
	CREATE PROCEDURE flood() LANGUAGE sql
	AS $$ SELECT count(pg_prewarm('churn')) FROM generate_series(1, 5) $$;
	CALL flood()});

is(sql(q{SELECT cached('hot')}), 0, 'the flood evicts a table that is not kept');
is(sql(q{SELECT buffers.keep('hot'), buffers.keep('hot')}), '300|300', 'keep returns the pages');
eventually($node, q{SELECT cached('hot')}, 300, 'the table is loaded');
is(sql('SELECT * FROM buffers.kept'), 'hot|300|300|300', 'and listed once');

# With the table locked no loader reads it, so only the keeper's sweep can save a page.
my $locker = session($node);
$locker->run('BEGIN; LOCK hot');
sql(q{SELECT pg_prewarm('plain')});
for my $first (map { $_ % 3 * 2000 } 0 .. 8)
{
	sql("SELECT pg_prewarm('churn', first_block => $first, last_block => $first + 1999)");
	eventually($node, q{SELECT cached('hot', 5)}, 300, 'usage counts are raised behind the clock');
}
is(sql(q{SELECT cached('plain')}), 0, 'while a table that is not kept is evicted');
$locker->run('COMMIT');

# The keeper may be descheduled at any time, so one bad sample proves nothing.
$locker->start(q{DO $$ BEGIN LOOP PERFORM pg_prewarm('churn'); END LOOP; END $$});
eventually(
	$node, q{
	SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY pages) >= 0.97 * 300
	FROM (SELECT cached('hot') AS pages, pg_sleep(0.02) FROM generate_series(1, 50)) AS samples},
	't', 'it stays resident under unbroken churn');
sql("SELECT pg_cancel_backend($locker->{pid})");
like($locker->finish, qr/canceling statement/, 'which lasted throughout');

sql(q{INSERT INTO hot SELECT generate_series(301, 400); CALL flood()});
eventually($node, q{SELECT cached('hot', 5)}, 400, 'new pages are kept');

my @methods = qw(bloom brin btree gin gist hash spgist);
my %column = (gin => '(ARRAY[id])', gist => 'point(id, id)', spgist => 'point(id, id)');
sql("CREATE INDEX by_$_ ON hot USING $_ (" . ($column{$_} // 'id') . "); SELECT buffers.keep('by_$_')")
  for @methods;
my $all_held = q{
	SELECT count(*) FROM buffers.kept
	WHERE pages = pages(relation) AND resident_pages = pages AND cached(relation, 5) = pages};
eventually($node, $all_held, 8, 'indexes of every access method are kept');

$ENV{PGOPTIONS} = '-c allow_in_place_tablespaces=on';
sql(q{CREATE TABLESPACE elsewhere LOCATION ''});
for my $rewrite (
	'VACUUM FULL hot',
	'REINDEX TABLE hot',
	'REINDEX TABLE CONCURRENTLY hot',
	'ALTER TABLE hot SET TABLESPACE elsewhere, SET UNLOGGED')
{
	sql("$rewrite; CALL flood()");
	eventually($node, $all_held, 8, "all are kept across $rewrite");
}

is(sql(q{SELECT buffers.release('hot'), buffers.release('hot')}),
	't|f', 'release says whether it was listed');
eventually($node, q{CALL flood(); SELECT cached('hot'), cached('by_btree') > 0},
	'0|t', 'a released table is evicted, and its kept index is not');
sql('DROP TABLE hot');

sql(pages_sql('part_1', 50) . pages_sql('part_2', 70) . q{
	CREATE TABLE parted (LIKE part_1) PARTITION BY RANGE (id);
	CREATE TABLE middle PARTITION OF parted FOR VALUES FROM (1) TO (1000) PARTITION BY RANGE (id);
	CREATE INDEX parted_id ON parted (id);
	ALTER TABLE middle ATTACH PARTITION part_1 FOR VALUES FROM (1) TO (1000);
	UPDATE part_2 SET id = id + 1000;
	VACUUM FULL part_2;
	CALL flood()});
is(sql(q{SELECT buffers.keep('parted'), buffers.keep('parted_id'), buffers.keep('part_1')}),
	'50|2|50', 'a partitioned table or index stands for its partitions');
sql('ALTER TABLE parted ATTACH PARTITION part_2 FOR VALUES FROM (1000) TO (2000); CALL flood()');
eventually($node, q{SELECT cached('part_1', 5), cached('part_2', 5), cached('part_2_id_idx', 5)},
	'50|70|2', 'also for those attached later');
is(sql('SELECT relation, pages, resident_pages FROM buffers.kept ORDER BY pages'),
	"parted_id|4|4\npart_1|50|50\nparted|120|120", 'and shows their sum');
sql('ALTER TABLE parted DETACH PARTITION part_2');
eventually($node, q{CALL flood(); SELECT cached('part_2')}, 0, 'a detached partition is let go');
sql('DROP TABLE parted');

sql(q{
	CREATE TABLE wide (body text);
	ALTER TABLE wide ALTER body SET STORAGE EXTERNAL;
	INSERT INTO wide VALUES (repeat('x', 400000));
	CALL flood()});
is(sql(q{SELECT buffers.keep('wide')}), 1 + 51 + 2, 'a table includes its TOAST data');
eventually($node, q{SELECT cached(reltoastrelid, 5) FROM pg_class WHERE relname = 'wide'},
	51, 'which is kept');
sql('DROP TABLE wide');

like(
	error_of($node, q{SELECT buffers.keep('churn')}),
	qr/53400: there is no room to keep relation "churn".*47 MB.*25% of shared_buffers is 8192 kB.*HINT:.*max_keep_percent/s,
	'a relation past the allowance is refused');
is(sql('SELECT count(*) FROM buffers.keep_list'), 0, 'and not listed');

# The one that grows is the older, and so comes first in every order.
sql(q{SELECT buffers.keep('plain'), buffers.keep('part_2');
	INSERT INTO plain SELECT generate_series(301, 1500)});
my $shares = 'CALL flood(); SELECT * FROM buffers.kept ORDER BY pages';
my $overgrown = "part_2|70|70|70\nplain|1500|954|954";
my $complaints = sub { return scalar(() = slurp_file($node->logfile) =~ /do not fit/g) };
eventually($node, $shares, $overgrown,
	'a relation that outgrows the allowance is partly resident, at no cost to a smaller one');
is($complaints->(), 1, 'which is logged once');
eventually($node, q{SELECT amount FROM buffers.status WHERE item LIKE 'keep allowance %' ORDER BY item},
	"546\n1024", 'and shows in the status');
$locker->quit;
$node->restart;
eventually($node, $shares, $overgrown, 'nor does it take from the other after a restart');

sub set { return sql("ALTER SYSTEM SET buffers.$_[0]; SELECT pg_reload_conf()"); }

set('max_keep_percent = 50');
my $whole = "part_2|70|70|70\nplain|1500|1500|1500";
eventually($node, $shares, $whole, 'a larger allowance takes in the rest');
set('enabled = off');
my $none = "part_2|70|0|0\nplain|1500|0|0";
eventually($node, $shares, $none, 'buffers.enabled stops the keeping');
is(sql(q{SELECT buffers.keep('part_2'); SELECT pg_sleep(1.5); SELECT cached('part_2'), detail
         FROM buffers.status WHERE item = 'keep'}),
	"70\n\n0|buffers.enabled is off", 'and the loading');
set('enabled = on');
eventually($node, $shares, $whole, 'until it is on again');
set('max_keep_percent = 0');
eventually($node, $shares, $none, 'an allowance of 0 keeps nothing');

done_testing();
