# Dead index entries cost a served scan no more than the stock one: it marks them as soon, and
# does not compare those that are marked.  Work is counted here, never timed.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use Test::More;

my $node = start_lookup_node('main');
my $session = LookupTest->new($node);

# Each statement is a transaction, and writes to the leaf that it has just scanned.
my %queues = (
	'a lease that moves on' => 'UPDATE lease SET due = due + 50 WHERE due = (SELECT min(due) FROM lease)',
	'the same from the far end' => 'UPDATE lease SET due = due - 50 WHERE due =
		(SELECT max(due) FROM lease WHERE due < 1000000)',
	'a job that is locked, and queued again' => 'UPDATE lease SET due = due + 50 WHERE ctid =
		(SELECT ctid FROM lease WHERE due < 1000000 ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED)',
	'a job that is deleted, and another inserted' => 'WITH done AS (DELETE FROM lease
		WHERE due = (SELECT due FROM lease ORDER BY due LIMIT 1) RETURNING *)
		INSERT INTO lease SELECT due + 50, n FROM done',
	'a range of keys whose rows all move' => 'UPDATE lease SET due = 51 - due WHERE due <= 50 AND n % 10 = 0'
);

# How many entries of the index 1,000 such statements read, and how many scans were served.
sub entries_read
{
	my ($lookups, $kind, $statement) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS lease;
		CREATE $kind TABLE lease AS SELECT CASE WHEN g <= 50 THEN g ELSE 1000000 + g END::int8 AS due, g AS n
			FROM generate_series(1, 5000) g;
		CREATE INDEX lease_due ON lease (due); VACUUM ANALYZE lease; SET buffers.lookups = $lookups"
	);
	my $moved = $session->measure(
		"DO \$\$ BEGIN FOR i IN 1 .. 1000 LOOP $statement; COMMIT; END LOOP; END \$\$;
		SELECT pg_stat_force_next_flush() \\gset
		SELECT idx_tup_read FROM pg_stat_all_indexes WHERE indexrelid = 'lease_due'::regclass"
	);

	return @$moved{qw(rows lookups)};
}

for my $kind ('', 'UNLOGGED')
{
	for my $name (sort keys %queues)
	{
		my ($stock) = entries_read('off', $kind, $queues{$name});
		my ($served, $scans) = entries_read('on', $kind, $queues{$name});

		ok($scans >= 1000 && $served >= 1000 && $served <= 1.1 * $stock, "$name reads no more entries $kind")
		  or diag "$served entries in $scans served scans, and $stock in the stock ones";
	}
}

# This operator class counts its calls.  A descent makes a few; marked entries must add none.
$session->sql(
	q{CREATE SEQUENCE calls;
	CREATE FUNCTION counted_order(int8, int8) RETURNS int IMMUTABLE STRICT LANGUAGE plpgsql
		AS $$ BEGIN PERFORM nextval('public.calls'); RETURN btint8cmp($1, $2); END $$;
	CREATE FUNCTION counted_le(int8, int8) RETURNS bool IMMUTABLE STRICT LANGUAGE plpgsql
		AS 'BEGIN RETURN public.counted_order($1, $2) <= 0; END';
	CREATE OPERATOR #<= (FUNCTION = counted_le, LEFTARG = int8, RIGHTARG = int8);
	CREATE OPERATOR CLASS counted_ops FOR TYPE int8 USING btree AS
		OPERATOR 1 <, OPERATOR 2 #<=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
		FUNCTION 1 counted_order(int8, int8);
	CREATE TABLE queue (k int8);
	CREATE INDEX ON queue (k counted_ops);
	INSERT INTO queue SELECT generate_series(1, 12000);
	DELETE FROM queue WHERE k + 0 <= 11000}
);

sub calls_for
{
	my ($lookups) = @_;
	my $head = 'SELECT k FROM queue WHERE k #<= 11500 LIMIT 1';

	$session->sql("SET buffers.lookups = $lookups; $head; $head; SELECT setval('calls', 1)");
	my $result = $session->measure($head);

	return $result->{rows}, $session->sql('SELECT last_value FROM calls'), $result->{lookups};
}

my ($key, $calls, $scans) = calls_for('on');
my (undef, $stock_calls) = calls_for('off');

is("$key $scans", '11001 1', 'a served scan finds the head of a queue behind 30 leaves of dead entries');
cmp_ok($calls, '<=', $stock_calls + 20, 'with no more comparisons than the stock scan');
$session->quit;

done_testing();
