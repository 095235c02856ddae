# Read-ahead handles values before their turn, and keeps state from one search to the next.  These are
# the statements in which a value has another type than it seems to, or that state has been outlived.
use strict;
use warnings;

use AheadTest;
use BuffersTest;
use Test::More;

# The C library then overwrites the memory that the server gives back to it.
local $ENV{MALLOC_PERTURB_} = 165;

my $node = start_ahead_node('main');
my $session = AheadTest->new($node);
my $sum = 'SELECT count(*), sum(n) FROM';

$session->sql(
	q{
	CREATE TABLE names AS SELECT ('xxxx' || name)::name COLLATE "default" AS name, place FROM wanted;
	CREATE TABLE hashed (name text PRIMARY KEY WITH (fillfactor = 10), n int) PARTITION BY HASH (name);
	CREATE TABLE hashed0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE hashed1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO hashed SELECT left('xxxx' || name, 63), n FROM big WHERE n < 3000;
	CREATE TABLE twice AS TABLE hashed;
	CREATE INDEX ON twice (name COLLATE "C", name) WITH (fillfactor = 10);
	CREATE TABLE pairs AS SELECT name, name::text AS label FROM names;

	CREATE TABLE circles AS SELECT id, circle(point(0, 0), CASE WHEN place = 9 THEN 1e200 ELSE 1 END) FROM wanted;
	CREATE TABLE lists AS SELECT array_agg(name) AS names, 3000 AS teams FROM big WHERE n % 4 = 0;
	INSERT INTO lists SELECT array_agg(name), 15 FROM big WHERE team = 14;

	CREATE TABLE parted (part int, n bigint, label text) PARTITION BY LIST (part);
	CREATE TABLE parted0 PARTITION OF parted FOR VALUES IN (0);
	CREATE TABLE parted1 (part int, label text, n bigint);
	ALTER TABLE parted ATTACH PARTITION parted1 FOR VALUES IN (1);
	INSERT INTO parted SELECT n % 2, n, name FROM big WHERE n <= 4000;
	CREATE INDEX ON parted (label) WITH (fillfactor = 10);
	CREATE TABLE parent (part int CHECK (part = 0) NO INHERIT, n bigint, label text);
	CREATE TABLE child AS TABLE parted1;
	ALTER TABLE child INHERIT parent;
	CREATE INDEX ON child (label) WITH (fillfactor = 10);
	CREATE INDEX ON child (n);
	CREATE INDEX ON parent (n);
	CREATE TABLE changes AS SELECT place::bigint, new_name FROM wanted;
	CREATE TABLE visits (visitor int REFERENCES big INITIALLY DEFERRED, note text);
	VACUUM ANALYZE}
);

$session->sql('SET join_collapse_limit = 1; SET plan_cache_mode = force_generic_plan');

# Types

$session->advises('a name as the key of a partition by text',
	"$sum names JOIN hashed ON hashed.name = names.name", 0.3, 2.5);
$session->advises('keys of two types for one column',
	qq{$sum pairs JOIN twice ON twice.name COLLATE "C" = pairs.name AND twice.name = pairs.label}, 0.3, 1.25);
$session->advises(
	'an update of a partition whose columns are in another order than those of a pruned one',
	q{PREPARE relabel (int) AS UPDATE parted SET n = n + 1, label = md5(label) WHERE part = $1 AND n < 100;
	EXECUTE relabel(1); DEALLOCATE relabel}, 0, 1.25);
$session->advises(
	'a MERGE that updates a child and inserts into its parent',
	q{MERGE INTO parent USING changes ON part = 1 AND n = place
	WHEN MATCHED THEN UPDATE SET label = new_name WHEN NOT MATCHED THEN INSERT VALUES (0, place, new_name)}, 0.05, 2);

# Errors

$session->advises('a comparison that overflows on a row that is never reached',
	q{DECLARE c CURSOR FOR SELECT n FROM circles JOIN big USING (id) WHERE circle = '<(0,0),1>'; FETCH 4 c}, 0.5, 100);
$session->advises(
	"a user's trigger that has the function of a foreign key's",
	q{CREATE CONSTRAINT TRIGGER idle AFTER INSERT ON visits FROM big
		FOR EACH ROW WHEN (false) EXECUTE FUNCTION "RI_FKey_check_ins"();
	INSERT INTO visits SELECT id FROM wanted; SET CONSTRAINTS ALL IMMEDIATE}, 0.75, 1.25);

# Lifetimes

my $folder = PostgreSQL::Test::Utils::tempdir;
my $copy = "COPY visits FROM '$folder";
my $check = 'SET CONSTRAINTS ALL IMMEDIATE';

$session->sql(
	"COPY (SELECT id, repeat('-', 500) FROM wanted) TO '$folder/first';
	COPY (SELECT 18002 - id, repeat('-', 500) FROM wanted) TO '$folder/second'");
$session->advises('the rows of one COPY end where those of the next begin',
	"$copy/first'; $copy/second'; $check", 0.75, 1.25);
$session->advises(
	'the notes of a table that has been rolled back, and of one that has changed its type',
	"SAVEPOINT gone; CREATE TABLE gone (id int REFERENCES big); INSERT INTO gone SELECT id FROM wanted; ROLLBACK TO gone;
	$check; $copy/first'; ALTER TABLE visits ALTER visitor TYPE bigint; $copy/second'", 0, 1.25);

$session->advises(
	'a list that a rescan has freed',
	q{SELECT EXISTS (SELECT FROM big a JOIN big b ON b.id = a.n
		WHERE a.name = ANY (names) AND a.team < teams AND a.name || b.name > 'c')
	FROM lists},
	0.3, 100);

# Reads

$session->sql(
	q{CREATE TABLE calls WITH (fillfactor = 10) AS SELECT 2 AS callee; ALTER TABLE calls ADD FOREIGN KEY (callee) REFERENCES big;
	CREATE VIEW read_calls AS SELECT substring(pg_read_file('/proc/self/io') FROM 'syscr: (\d+)')::int;
	BEGIN; INSERT INTO visits SELECT 4, repeat('-', 1900) FROM generate_series(1, 8000);
	SELECT pg_prewarm('filler') FROM generate_series(1, 6)});

my $before = $session->sql('TABLE read_calls');

$session->sql('UPDATE calls SET callee = 6');
cmp_ok($session->sql('TABLE read_calls') - $before, '<', 200, "one check does not read the 2,000 pages of other checks' rows");
$session->sql('ROLLBACK');

# Memory

# Returns the kB that an open cursor takes after so many rows, beyond what it takes on the stock code.
sub extra_memory
{
	my ($query, $rows) = @_;
	my $sql = "DECLARE c CURSOR FOR $query; MOVE $rows c; SELECT sum(used_bytes) FROM pg_backend_memory_contexts";

	return ($session->cold($sql, 'on')->{rows} - $session->cold($sql, 'off')->{rows}) / 1024;
}

cmp_ok(
	extra_memory(
		'SELECT n FROM generate_series(1, 1000) g, int4(2 + 2 * (g * 5557 % 8000)) k, LATERAL (
			SELECT n FROM (SELECT * FROM unnest(array[k, k + 300])
				UNION ALL SELECT * FROM unnest(array[k + 600, k + 900]) OFFSET 0) u (id)
			LEFT JOIN big USING (id) OFFSET 0) _', 3900),
	'<', 400, 'memory does not grow as keys come from two functions in turn');
cmp_ok(
	extra_memory(
		'SELECT n FROM unnest(array(SELECT repeat(name, 1000) FROM wanted)) u (name) LEFT JOIN big USING (name)', 3),
	'<', 400, 'nor with the length of keys');
$session->quit;

done_testing();
