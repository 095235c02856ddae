# Of a partitioned relation that has outgrown the allowance, the newest partitions are kept.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use RaceTest;
use Test::More;

# 2,048 buffers, of which 102 may be kept.
my $node = start_node('main', 'buffers.max_keep_percent' => 5);

sub sql { return $node->safe_psql('postgres', @_); }

# Makes p2, p3 and p1 in that order, with these bounds, and gives each 60 pages.
sub outgrow
{
	my ($key, $value, $bounds) = @_;

	sql("CREATE TABLE p (id int, k $key->[0], filler char(500) DEFAULT '') PARTITION BY $key->[1] (k);
		SELECT buffers.keep('p');"
		  . join '', map {
			"CREATE TABLE p$_ PARTITION OF p FOR VALUES " . $bounds->($_) . " WITH (fillfactor = 10);
			INSERT INTO p SELECT generate_series(1, 60), " . $value->($_) . ';'
		  } 2, 3, 1);
	return;
}

my $shown = q{
	SELECT string_agg(format('%s:%s/%s', partition, allowed_pages, pages), ' ' ORDER BY partition::text)
	FROM buffers.kept_partitions WHERE relation = 'p'::regclass AND resident_pages >= allowed_pages};
my %values = (
	date => sub { "'199$_[0]-01-01'" },
	timestamptz => sub { "'" . (1990 + 5 * $_[0]) . "-01-01'" },
	int => sub { $_[0] - 2 });
for my $type (sort keys %values)
{
	my $value = $values{$type};

	outgrow([ $type, 'RANGE' ], $value,
		sub { 'FROM (' . $value->($_[0]) . ') TO (' . $value->($_[0] + 1) . ')' });
	eventually($node, $shown, 'p1:0/60 p2:42/60 p3:60/60', "the highest ranges of $type come first");
	sql('DROP TABLE p');
}

outgrow([ 'int', 'LIST' ], sub { $_[0] }, sub { "IN ($_[0])" });
eventually($node, $shown, 'p1:60/60 p2:0/60 p3:42/60', 'otherwise those that were created last do');
is(sql('SELECT relation, pages, allowed_pages FROM buffers.kept'), 'p|180|102', 'kept has their sum');

sql(q{
	DROP TABLE p;
	CREATE TABLE events (day int, tenant int) PARTITION BY RANGE (day);
	CREATE INDEX p ON events (tenant) WITH (fillfactor = 10, deduplicate_items = off);
	SELECT buffers.keep('p');
	CREATE TABLE new PARTITION OF events FOR VALUES FROM (2) TO (3) PARTITION BY HASH (tenant);
	CREATE TABLE new_0 PARTITION OF new FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	CREATE TABLE old PARTITION OF events FOR VALUES FROM (MINVALUE) TO (2);
	INSERT INTO events SELECT n % 2 + 1, n FROM generate_series(1, 6000) AS n});
eventually(
	$node, q{SELECT partition, allowed_pages = pages FROM buffers.kept_partitions ORDER BY partition::text},
	"new_0_tenant_idx|t\nold_tenant_idx|f", "an index goes by its table's range, at any level");

# The reader gets pg_inherits once, to list the partitions, and then waits for it again.
sql(q{
	SELECT buffers.release('p');
	CREATE TABLE doomed PARTITION OF events DEFAULT PARTITION BY HASH (tenant)});
my ($reader, $holder, $dropper) = map { session($node) } 1 .. 3;
$reader->must(q{SELECT buffers.keep('events'); TABLE buffers.kept});
$holder->must('BEGIN; LOCK pg_inherits');
$reader->start('SELECT relation FROM buffers.kept');
$reader->sleeps('Lock');
$dropper->start('BEGIN; LOCK pg_inherits; DROP TABLE doomed; COMMIT');
$dropper->sleeps('Lock');
$holder->must('COMMIT');
is($dropper->finish . $reader->finish, 'events', 'a partition may be dropped while they are listed');
$_->quit for $reader, $holder, $dropper;

done_testing();
