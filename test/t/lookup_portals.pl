# A driver that fetches a few rows at a time gets them straight from the scan's page, which may be a
# copy.  DECLARE and FETCH never do: the server passes their rows through a tuplestore.
use strict;
use warnings;

use BuffersTest;
use IO::Socket::UNIX;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', 'buffers.size' => '1MB');
my $other = LookupTest->new($node);

$other->sql(
	q{
	CREATE TABLE item AS SELECT id, 'Item ' || id AS name FROM generate_series(1, 1000) id;
	ALTER TABLE item ADD PRIMARY KEY (id);
	CREATE TABLE filler WITH (fillfactor = 10) AS SELECT generate_series(1, 6000);
	CREATE FUNCTION next_name(c refcursor) RETURNS text LANGUAGE plpgsql
		AS 'DECLARE r item; BEGIN FETCH c INTO r; RETURN r.name; END';
	VACUUM ANALYZE item, filler}
);

# psql cannot limit the rows of an Execute message.
my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "cannot connect: $!";

sub receive
{
	my ($length) = @_;

	read($socket, my $bytes, $length) == $length or die 'the server has closed the connection';
	return $bytes;
}

# exchange([$type, $body], ...): the rows and the messages that come back, a line each.
sub exchange
{
	my @lines;

	print $socket map { $_->[0] . pack('N', 4 + length $_->[1]) . $_->[1] } @_;
	while (1)
	{
		my ($type, $length) = unpack 'a N', receive(5);
		my $body = receive($length - 4);

		return join "\n", @lines if $type eq 'Z';
		push @lines, join '|', unpack 'n/(N/a)', $body if $type eq 'D';
		push @lines, $body =~ /\0M([^\0]*)/ if $type =~ /[EN]/;
	}
}

sub query { return exchange([ Q => "$_[0]\0" ]); }
sub execute { return exchange([ E => pack 'Z* N', 'c', $_[0] ], [ S => '' ]); }

# Begins a transaction, and leaves the portal on its first row.
sub open_portal
{
	$other->sql(q{SELECT buffers.drop_all(), buffers.prewarm('item')});
	query('BEGIN');
	exchange(
		[ P => pack 'Z* Z* n', '', 'SELECT * FROM item WHERE id < 100', 0 ],
		[ B => pack 'Z* Z* n3', 'c', '', 0, 0, 0 ],
		[ S => '' ]);
	return execute(1);
}

sub items { return join "\n", map { "$_|Item $_" } @_; }

exchange([ '', pack 'N (Z*)*', 3 << 16, qw(user postgres database postgres), '' ]);
for my $scan (qw(indexscan bitmapscan))
{
	query(only_plan($scan));
	is(open_portal(), items(1), "$scan: a portal stops at its limit");
	is($other->pinned, 1, '... on a copy of the page');

	$other->sql(q{SELECT buffers.drop_all(), buffers.prewarm('filler')});
	is(execute(2), items(2, 3), '... which outlives its place in the pool');
	is(query('FETCH 2 c'), items(4, 5), 'FETCH can go on from there');
	is(query(q{SELECT next_name('c')}), 'Item 6', '... and so can a function');

	query('SAVEPOINT s');
	is(query(q{UPDATE item SET name = 'Changed' WHERE CURRENT OF c RETURNING id}), 6, 'its row can be updated');
	is(execute(1), items(7), 'it runs inside a subtransaction');
	query('ROLLBACK TO s');
	is(execute(0), items(8 .. 99), '... and after that has been rolled back');
	query('COMMIT');

	for my $ending ('COMMIT', 'ROLLBACK', 'CLOSE c', 'SELECT 1 / 0')
	{
		$other->sql('VACUUM item');
		open_portal();

		my @seen = ($other->pinned, query($ending), $other->pinned);

		is_deeply(\@seen, [ 1, $ending =~ m{/} ? 'division by zero' : '', 0 ], "$ending releases the copy");
		query('ROLLBACK');
	}
}
close $socket;
$other->quit;

done_testing();
