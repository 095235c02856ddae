# Each supplier has most of a cold statement's pages advised.  A search that has no others ahead of it
# is not advised, and wrong advice closes the window, so that shows the keys to be early and right.
use strict;
use warnings;

use AheadTest;
use BuffersTest;
use Test::More;

my $node = start_ahead_node('main');
my $session = AheadTest->new($node);

$session->sql(
	q{
	CREATE TYPE colour AS ENUM ('red', 'green');
	CREATE TABLE mixed WITH (fillfactor = 10) AS
		SELECT (enum_range(NULL::colour))[1 + n % 2] AS colour, id::numeric AS amount, team, n FROM big;
	CREATE INDEX ON mixed (colour, amount DESC) WITH (fillfactor = 10);
	CREATE INDEX ON mixed (team, n) WITH (fillfactor = 10);
	CREATE TABLE amounts AS SELECT id::numeric AS amount, 'red'::colour AS colour FROM wanted;
	UPDATE amounts SET colour = 'green' WHERE amount % 4 = 2;
	CREATE TABLE due AS SELECT id, g AS day, 'd' || g AS label FROM wanted, generate_series(1, 20) g ORDER BY place;
	UPDATE due SET id = 2 WHERE day > 1;
	CREATE TABLE spread WITH (fillfactor = 10) AS SELECT place, id, name, repeat('-', 500) FROM wanted;
	CREATE INDEX ON spread (place) INCLUDE (id);

	CREATE TABLE hashed (id int PRIMARY KEY WITH (fillfactor = 10), n int) PARTITION BY HASH (id);
	CREATE TABLE hashed0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 10);
	CREATE TABLE hashed1 (n int, id int NOT NULL) WITH (fillfactor = 10);
	ALTER TABLE hashed ATTACH PARTITION hashed1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO hashed SELECT id, n FROM big;
	CREATE TABLE ranged (id int, token uuid) PARTITION BY RANGE (id);
	CREATE TABLE ranged0 PARTITION OF ranged FOR VALUES FROM (0) TO (9000);
	CREATE TABLE ranged1 PARTITION OF ranged DEFAULT;
	INSERT INTO ranged SELECT id, token FROM big;
	CREATE INDEX ON ranged (token) WITH (fillfactor = 10);

	CREATE TABLE visits (visitor int REFERENCES big, friend int REFERENCES big);
	CREATE TABLE later (visitor int REFERENCES hashed INITIALLY DEFERRED, place int);
	CREATE INDEX ON later (place);
	CREATE TABLE teams (id int PRIMARY KEY);
	INSERT INTO teams SELECT generate_series(0, 2999);
	ALTER TABLE mixed ADD FOREIGN KEY (team) REFERENCES teams ON DELETE CASCADE;

	CREATE TABLE documents (place int, body text, unread text);
	ALTER TABLE documents ALTER body SET STORAGE EXTERNAL, ALTER unread SET STORAGE EXTERNAL;
	INSERT INTO documents SELECT g % 3, repeat(g || ' ', 3000) FROM generate_series(100, 249) g;
	UPDATE documents SET unread = body || '.';
	VACUUM ANALYZE}
);

my ($ids, $names) = split /\|/, $session->sql('SELECT array_agg(id), array_agg(name) FROM wanted');
my $new = 'new_id, new_name, new_token';
my $values = $session->sql("SELECT string_agg(format('(%s, %L, %L)', $new), ',') FROM wanted");
my $folder = PostgreSQL::Test::Utils::tempdir;
my $bitmap = 'SET LOCAL enable_bitmapscan = on; SET LOCAL enable_indexscan = off';
my $sum = 'SELECT count(*), sum(n) FROM';

$session->sql(
	"COPY (SELECT $new FROM wanted) TO '$folder/new'; COPY (SELECT id FROM wanted) TO '$folder/ids';
	COPY (SELECT id, new_token FROM wanted) TO '$folder/tokens';
	SET plan_cache_mode = force_generic_plan; SET join_collapse_limit = 1;
	PREPARE filtered (int) AS $sum due JOIN big USING (id) WHERE day = \$1;
	PREPARE listed (int[]) AS $sum big WHERE id = ANY (\$1)"
);

my @reads = (
	'a join by an integer' => "$sum wanted JOIN big USING (id)",
	'... a uuid' => "$sum wanted JOIN big USING (token)",
	'... collated text' => "$sum wanted JOIN big USING (name)",
	'... an enum and a descending numeric' => "$sum amounts JOIN mixed USING (colour, amount)",
	'several rows a key' => 'SELECT sum(amount) FROM wanted JOIN mixed USING (team)',
	'... by a bitmap' => "$bitmap; SELECT sum(amount) FROM wanted JOIN mixed USING (team)",
	'the last row of each key' =>
	  'SELECT sum((SELECT amount FROM mixed WHERE team = wanted.team ORDER BY n DESC LIMIT 1)) FROM wanted',
	'an index-only scan' => 'SELECT count(*) FROM wanted JOIN big USING (id)',
	'from a filtered scan' => "$sum due JOIN big USING (id) WHERE label IN ('d1', 'x') OR day IS NULL",
	'... with a parameter' => 'EXECUTE filtered(1)',
	'from unnest' => "$sum unnest('$ids'::int[], '$names'::text[]) AS u (id, name) JOIN big USING (name)",
	'from VALUES' => "$sum (VALUES (@{[ $ids =~ tr/{}//dr =~ s/,/),(/gr ]})) v (id) JOIN big USING (id)",
	'from a hashed aggregate' => "$sum (SELECT id FROM wanted GROUP BY id) _ JOIN big USING (id)",
	'from an index-only scan' => "SET LOCAL enable_seqscan = off; $sum spread JOIN big USING (id) WHERE place > 0",
	'from a cold bitmap scan' => "SET LOCAL enable_seqscan = off; $bitmap; $sum spread JOIN big USING (name) WHERE place > 0",
	'from a join before it' => 'SELECT sum(amount) FROM wanted JOIN big USING (id) JOIN mixed ON mixed.team = big.team',
	'a subquery for each row' => 'SELECT (SELECT n FROM big WHERE id = wanted.id) FROM wanted',
	'hash partitions' => "$sum wanted JOIN hashed USING (id)",
	'a list' => "EXECUTE listed('$ids')",
	'... of text' => "$sum big WHERE name = ANY ('$names')",
	'... by a bitmap' => "$bitmap; SELECT count(*) FROM big WHERE name = ANY ('$names')",
	'toasted values' => 'SELECT sum(hashtext(body)) FROM documents WHERE place = 1');
my @writes = (
	'COPY' => "COPY big (id, name, token) FROM '$folder/new'",
	'... into partitions' => "COPY ranged FROM '$folder/tokens'",
	'INSERT ... SELECT' => "INSERT INTO big SELECT $new FROM wanted",
	'... into partitions' => 'INSERT INTO ranged SELECT id, new_token FROM wanted',
	'an upsert' => "INSERT INTO big VALUES $values ON CONFLICT (id) DO NOTHING",
	'... of rows that exist' => 'INSERT INTO big SELECT id, new_name, new_token FROM wanted ON CONFLICT (id) DO NOTHING',
	'MERGE' => "MERGE INTO big USING wanted ON big.id = new_id WHEN NOT MATCHED THEN INSERT VALUES ($new)",
	'UPDATE by a join' => 'UPDATE big SET name = new_name FROM wanted WHERE big.id = wanted.id',
	'two foreign keys' => 'INSERT INTO visits SELECT id, 18002 - id FROM wanted',
	'... after COPY' => "COPY visits (visitor) FROM '$folder/ids'",
	'... deferred, to partitions' => "COPY later (visitor) FROM '$folder/ids'; SET CONSTRAINTS ALL IMMEDIATE",
	'a cascade' => 'DELETE FROM teams USING wanted WHERE teams.id = team');

while (my ($name, $sql) = splice @reads, 0, 2)
{
	# The server's read stream fetches the rows of a bitmap.
	$session->advises($name, $sql, $sql =~ /bitmapscan/ && $node->pg_version >= 18 ? 0.4 : 0.75, 1.25);
}
while (my ($name, $sql) = splice @writes, 0, 2)
{
	$session->advises($name, $sql, 0.75, 1.25);
	$session->sql('VACUUM (INDEX_CLEANUP on) big, ranged, visits, later');
}

$session->advises('inserts of one row have the leaves of their other indexes advised',
	"DO 'DECLARE k record; BEGIN FOR k IN TABLE wanted LOOP INSERT INTO big VALUES (k.new_id, k.new_name, k.new_token);
	END LOOP; END'", 0.5, 0.75);

my $join = "$sum wanted JOIN big USING (id)";

cmp_ok(
	$session->cold(
		"SET LOCAL max_parallel_workers_per_gather = 1; SET LOCAL parallel_leader_participation = off;
		SET LOCAL parallel_setup_cost = 0; SET LOCAL min_parallel_table_scan_size = 0;
		SET LOCAL @{[ $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode' ]} = on; $join", 'on')->{advised},
	'>=', 90, 'a parallel worker');

$session->sql(q{SET default_transaction_isolation = 'serializable'});
$session->advises('SERIALIZABLE, with the same predicate locks', "$join; TABLE seen_locks", 0.75, 1.25);
$session->sql('RESET default_transaction_isolation; SET buffers.bulk_reads = on');
$session->advises('a session with buffers.bulk_reads', $join, 0.75, 1.25);
$session->quit;

my $standby = start_standby($node, 'standby');

$session = AheadTest->new($standby);
$session->advises('a standby', $join, 0.75, 1.25);
$session->quit;

done_testing();
