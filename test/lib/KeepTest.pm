# Waiting for kept relations and their workers.
package KeepTest;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT = qw(pages_sql eventually becomes_resident workers_become error_of listed);

# pages_sql($table, $pages): SQL that creates a table of that many pages, with ids from 1.
sub pages_sql
{
	my ($table, $pages) = @_;

	return qq{
		CREATE TABLE $table (id int, filler char(500) DEFAULT '') WITH (fillfactor = 10);
		INSERT INTO $table SELECT generate_series(1, $pages);};
}

# eventually($node, $query, $expected, $test_name[, $database]): one test.
sub eventually
{
	my ($node, $query, $expected, $test_name, $database) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
	my $result;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sleep 0.05
	  until ($result = $node->safe_psql($database // 'postgres', $query)) eq $expected
	  || time > $deadline;
	return is($result, $expected, $test_name);
}

# becomes_resident($node, $names, $test_name[, $database]): one test, that just these
# relations are listed, in this order, and come to be wholly in shared_buffers.
sub becomes_resident
{
	my ($node, $names, @rest) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return eventually(
		$node, q{
		SELECT string_agg(relation || CASE WHEN pages > 0 AND resident_pages = pages THEN ''
		                                   ELSE format('(%s/%s)', resident_pages, pages) END,
		                  ' ' ORDER BY relation::text COLLATE "C")
		FROM buffers.kept}, $names, @rest);
}

# workers_become($node, 'keeper' or '', $test_name): one test, that no other worker is left.
sub workers_become
{
	my ($node, @rest) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return eventually(
		$node, q{
		SELECT string_agg(substr(backend_type, 9), ' ') FROM pg_stat_activity
		WHERE backend_type IN ('buffers keeper', 'buffers loader')}, @rest);
}

# listed($node[, $database]): the stored names, as "schema.name schema.name".
sub listed
{
	my ($node, $database) = @_;

	return $node->safe_psql(
		$database // 'postgres', q{
		SELECT string_agg(schema_name || '.' || relation_name, ' ' ORDER BY schema_name, relation_name)
		FROM buffers.keep_list});
}

# error_of($node, $sql[, $database]): its messages, with SQLSTATEs.
sub error_of
{
	my ($node, $sql, $database) = @_;

	return ($node->psql($database // 'postgres', "\\set VERBOSITY verbose\n$sql"))[2];
}

1;
