# A node that takes every read to be slow, with tables whose every key has pages of its own.
package AheadTest;

use strict;
use warnings;

use parent 'LookupTest';

use Exporter 'import';
use LookupTest;

our @EXPORT = qw(start_ahead_node);

# "wanted" has 60 scattered keys of "big", and as many that are not there.
my $schema = q{
	CREATE EXTENSION pg_prewarm;
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT repeat('-', 500) FROM generate_series(1, 1100);
	CREATE FUNCTION name_of(int) RETURNS text RETURN md5($1::text) || repeat('-', 60);
	CREATE TABLE big WITH (fillfactor = 10) AS
		SELECT 2 * g AS id, name_of(g) AS name, md5(g::text)::uuid AS token, g * 7 % 3000 AS team, g AS n
		FROM generate_series(1, 9000) g;
	ALTER TABLE big ADD PRIMARY KEY (id) WITH (fillfactor = 10);
	CREATE UNIQUE INDEX big_name ON big (name) WITH (fillfactor = 40);
	CREATE UNIQUE INDEX big_token ON big (token) WITH (fillfactor = 10);
	CREATE TABLE wanted AS
		SELECT g AS place, 2 * k AS id, name_of(k) AS name, md5(k::text)::uuid AS token, k % 3000 AS team,
			2 * k + 1 AS new_id, name_of(-k) AS new_name, md5((-k)::text)::uuid AS new_token
		FROM generate_series(1, 60) g, int4(1 + g * 5557 % 9000) AS k;
	VACUUM ANALYZE};

sub start_ahead_node
{
	my $node = start_lookup_node(
		@_,
		shared_buffers => '8MB',
		enable_seqscan => 'on',
		random_page_cost => 0.01,
		'buffers.test_slow_reads' => 'on');

	$node->safe_psql('postgres', $schema);
	return $node;
}

# cold($sql, $lookups): runs it in a transaction that is rolled back, with nothing in shared_buffers.
# Returns its {rows} and {messages}, and the pages that were {advised}, and {read} into shared_buffers.
sub cold
{
	my ($self, $sql, $lookups) = @_;
	my $counts = q{SELECT (SELECT advised FROM buffers.stats),
		sum(pg_stat_get_xact_blocks_fetched(oid) - pg_stat_get_xact_blocks_hit(oid))
		FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'i', 't')};
	my %seen;

	$self->sql(q{SELECT pg_prewarm('filler') FROM generate_series(1, 6)});
	$self->sql("BEGIN; SET LOCAL buffers.lookups = off");
	my @before = split /\|/, $self->sql($counts);

	@seen{qw(rows messages)} = $self->attempt("SAVEPOINT s; SET LOCAL buffers.lookups = $lookups; $sql");
	$self->sql('ROLLBACK TO s');
	my @after = split /\|/, $self->sql($counts);

	$self->sql('ROLLBACK');
	return { %seen, advised => $after[0] - $before[0], read => $after[1] - $before[1] };
}

# advises($name, $sql, $least, $most): one test, that the statement ends as on the stock code, and that
# the pages advised are between those shares of the pages that the stock code reads.
sub advises
{
	my ($self, $name, $sql, $least, $most) = @_;
	my $on = $self->cold($sql, 'on');
	my $off = $self->cold($sql, 'off');
	my $share = $on->{advised} / ($off->{read} || 1);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	Test::More::ok(
		"@$on{qw(rows messages)}" eq "@$off{qw(rows messages)}"
		  && $off->{messages} !~ /ERROR/
		  && $off->{advised} == 0
		  && $share >= $least
		  && $share <= $most, $name)
	  or Test::More::diag(map { sprintf "%d of %d: %.200s %.300s\n", @$_{qw(advised read rows messages)} } $on, $off);
	return;
}

1;
