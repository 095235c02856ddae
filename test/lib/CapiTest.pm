# Nodes with the C API's two clients: examples/pagefile and test/faulty.
package CapiTest;

use strict;
use warnings;

use BuffersTest;
use Exporter 'import';
use Test::More;

our @EXPORT = qw(start_source_node inject calls await_call over dirty_pages run_clients);

# start_source_node($name, %settings): its pool has 128 frames, 64 of them for sources.
sub start_source_node
{
	my ($name, %settings) = @_;
	my $node = start_node(
		$name,
		shared_preload_libraries => 'buffers,pagefile,faulty',
		'buffers.size' => '1MB',
		%settings);

	$node->safe_psql('postgres', 'CREATE EXTENSION pagefile; CREATE EXTENSION faulty');
	return $node;
}

# inject($session, $callback, $action[, $relation]): see faulty--1.0.sql.
sub inject
{
	my ($session, $callback, $action, $relation) = @_;

	$session->must("SELECT faulty_inject('$callback', '$action', " . ($relation // -1) . ')');
	return;
}

# calls($session, $callback): how often it was entered.
sub calls
{
	my ($session, $callback) = @_;

	return $session->must("SELECT faulty_calls('$callback')");
}

# await_call($observer, $session, $callback, $sql[, $relation]): starts $sql in $session,
# and returns once it waits in that callback.  inject() lets it go on.
sub await_call
{
	my ($observer, $session, $callback, $sql, $relation) = @_;
	my $before = calls($observer, $callback);

	inject($observer, $callback, 'wait', $relation);
	$session->start($sql)->await("calling $callback", sub { calls($observer, $callback) > $before });
	return;
}

# over($count, $aggregate): a query for that aggregate, with n from 0 to $count - 1.
sub over
{
	my ($count, $aggregate) = @_;

	return "SELECT $aggregate FROM generate_series(0, $count - 1) AS n";
}

sub dirty_pages
{
	my ($session) = @_;

	return $session->must('SELECT dirty FROM buffers.summary');
}

# run_clients($node, $test_name, $clients, $transactions, $script): pgbench, with no error.
sub run_clients
{
	my ($node, $test_name, $clients, $transactions, $script) = @_;
	my $total = $clients * $transactions;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$node->pgbench("--no-vacuum --protocol=prepared --client=$clients --transactions=$transactions",
		0, [qr{processed: $total/$total}], [qr/^$/], $test_name, { $test_name =~ s/\W/_/gr => $script });
	return;
}

1;
