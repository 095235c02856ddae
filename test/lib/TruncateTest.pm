# What the tests of truncation share: a node with checksums, tables with an empty tail, and a
# search for damage.
package TruncateTest;

use strict;
use warnings;

use DropTest;
use Exporter 'import';
use Test::More;

our @EXPORT = qw(start_truncate_node blocks_of damage_in wal_of plant_stray_buffer truncations_since);

# Skips the whole test on a release that leaves truncation to the server.
sub start_truncate_node
{
	my ($name, %settings) = @_;
	my $node = start_drop_node($name, initdb => ['--data-checksums'], %settings);

	plan skip_all => 'this release is too old for fast truncation' unless truncates_fast($node);
	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION amcheck;
		CREATE EXTENSION pageinspect;
		CREATE EXTENSION pg_freespacemap;
		CREATE EXTENSION pg_visibility;
		CREATE EXTENSION pg_walinspect;

		-- Row n is alone on page n - 1.  Those after the first "kept" are deleted.
		CREATE PROCEDURE sparse(name text, pages int, kept int, kind text DEFAULT '')
		LANGUAGE plpgsql AS $$
		BEGIN
			EXECUTE format('CREATE %s TABLE %I (id int PRIMARY KEY, filler char(800) DEFAULT '''')
				WITH (fillfactor = 10, autovacuum_enabled = off)', kind, name);
			EXECUTE format('INSERT INTO %I SELECT generate_series(1, %s)', name, pages);
			EXECUTE format('DELETE FROM %I WHERE id > %s', name, kept);
		END $$});
	return $node;
}

# Who has truncated since drop_counts(), as "1 ours, 0 the server's".  The first table of a run
# is ours too, though its pass counts as a scan.
sub truncations_since
{
	my ($node, $before) = @_;
	my ($fast, $scanned) = counts_since($node, $before) =~ /\d+/g;
	my ($passes) = (reasons_since($node, $before) =~ /(\d+): no recent pass/, 0);

	return sprintf "%d ours, %d the server's", $fast + $passes, $scanned - $passes;
}

sub blocks_of
{
	my ($node, $relation) = @_;
	my ($path) = file_of($node, $relation);

	return (-s $path) / 8192;
}

# What amcheck and pg_visibility find wrong with these tables and their indexes, and any
# space that the free space map promises past the end.
sub damage_in
{
	my ($node, @tables) = @_;

	return $node->safe_psql(
		'postgres', join '', map {
			qq{
			SELECT '$_', * FROM verify_heapam('$_');
			SELECT '$_ is not all visible at', * FROM pg_check_visible('$_');
			SELECT '$_ is not frozen at', * FROM pg_check_frozen('$_');
			SELECT '$_ has a map entry past its end at', block
			FROM generate_series(pg_relation_size('$_') / 8192, 300) block
			WHERE (pg_visibility_map('$_', block)).all_visible OR pg_freespace('$_', block) > 0;
			SELECT bt_index_check(indexrelid, true) FROM pg_index
			WHERE indrelid = '$_'::regclass \\g /dev/null
			}
		} @tables);
}

# The kinds of WAL record since $lsn that concern one file, with the size in each truncation.
sub wal_of
{
	my ($node, $lsn, $relfilenode) = @_;

	return $node->safe_psql(
		'postgres', qq{
		SELECT pg_logical_emit_message(true, 'flush', '') \\g /dev/null
		SELECT record_type, substring(block_ref FROM 'fork \\w+'),
			substring(description FROM 'to \\d+ blocks.*')
		FROM pg_get_wal_records_info('$lsn', pg_current_wal_flush_lsn())
		WHERE concat(description, ' ', block_ref) ~ '/$relfilenode '});
}

# Leaves a clean buffer past the end of a relation's file, $gap blocks from it.
# Returns a function that tells whether it is still there.
sub plant_stray_buffer
{
	my ($node, $relation, $gap) = @_;
	my ($path, $relfilenode) = file_of($node, $relation);
	my $blocks = (-s $path) / 8192;
	my $stray = $blocks + $gap;

	truncate_file($path, $stray + 1);
	$node->safe_psql('postgres', "SELECT pg_prewarm('$relation', 'buffer', 'main', $stray, $stray)");
	truncate_file($path, $blocks);
	return sub {
		$node->safe_psql(
			'postgres', qq{
			SELECT CASE count(*) WHEN 0 THEN 'gone' ELSE 'left' END FROM pg_buffercache
			WHERE relfilenode = $relfilenode AND relforknumber = 0 AND relblocknumber = $stray});
	};
}

1;
