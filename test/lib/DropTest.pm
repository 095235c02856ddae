# What the drop_*.pl tests share: fixtures, and a check that a relation has left no trace.
package DropTest;

use strict;
use warnings;

use BuffersTest;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(start_drop_node drop_counts counts_since file_of buffers_of pages_of
  cached_relations left_no_trace truncate_file await_replay
  truncates_fast await_cleaner reasons_since inactive_parts);

# A node that looks up fewer than 256 blocks in at most 16 relations.  Its tablespace is
# "elsewhere".
sub start_drop_node
{
	my ($name, %settings) = @_;
	my $node = start_node(
		$name,
		shared_buffers => '64MB',
		max_prepared_transactions => 2,
		wal_keep_size => '256MB',    # checkpoints must not take WAL from a standby that lags
		allow_in_place_tablespaces => 'on',
		client_min_messages => 'warning',
		%settings);

	# These tests are how a newer release comes to be trusted.
	if (slurp_file($node->logfile) =~ /the newest that is tested/)
	{
		configure($node, 'buffers.tested_version' => $node->safe_psql('postgres', 'SHOW server_version_num'));
		$node->restart;
	}
	await_cleaner($node) unless ($settings{'buffers.fast_drop'} // '') eq 'off';
	create_all_pages($node);
	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION pg_buffercache;
		CREATE EXTENSION pg_prewarm;
		CREATE TABLESPACE elsewhere LOCATION '';

		-- A table of three pages and its index: two relations.
		CREATE PROCEDURE make(name text, kind text DEFAULT '') LANGUAGE plpgsql AS $$
		BEGIN
			EXECUTE format('CREATE %s TABLE %I (id int PRIMARY KEY, n int)', kind, name);
			EXECUTE format('INSERT INTO %I SELECT g, g FROM generate_series(1, 500) g', name);
		END $$;

		-- Puts the test's logged relations, which are newer than the extension's, in the pool,
		-- and so in shared_buffers.  prewarm() would skip pages that are not all-visible.
		CREATE FUNCTION warm() RETURNS numeric LANGUAGE sql AS $$
			SELECT sum(length(buffers.read(oid, block)))
			FROM pg_class, generate_series(0, pg_relation_size(oid) / 8192 - 1) AS block
			WHERE oid > 'make'::regproc AND relpersistence = 'p' AND relkind IN ('r', 'i', 'm', 't')
		$$});
	return $node;
}

# Returns the cleaner's process ID, once it is ready.  Until then removals are left to the server.
sub await_cleaner
{
	my ($node) = @_;
	my $cleaner = "FROM pg_stat_activity WHERE backend_type = 'buffers drop cleaner' AND wait_event = 'Extension'";

	$node->poll_query_until('postgres', "SELECT count(*) = 1 $cleaner") or die 'no cleaner has started';
	return $node->safe_psql('postgres', "SELECT pid FROM pg_stat_activity WHERE backend_type = 'buffers drop cleaner'");
}

# Is the node's release recent enough for truncation without the scan?
sub truncates_fast
{
	my ($node) = @_;
	my $version = $node->safe_psql('postgres', 'SHOW server_version_num');
	my %first_minor = (15 => 11, 16 => 7, 17 => 3);

	return $version % 10000 >= ($first_minor{ int($version / 10000) } // 0);
}

# Waits until the standby has replayed all WAL so far.  Committing a message flushes that of
# aborted and of open transactions too.
sub await_replay
{
	my ($primary, $standby) = @_;

	$primary->safe_psql('postgres', "SELECT pg_logical_emit_message(true, 'flush', '')");
	my $lsn = $primary->lsn('flush');
	$standby->poll_query_until('postgres', "SELECT pg_last_wal_replay_lsn() >= '$lsn'")
	  or die "the standby has not replayed up to $lsn";
	return;
}

# The fast drops, those left to the server, and then each reason for the latter with its count.
sub drop_counts
{
	my ($node) = @_;

	return [
		split /[|\n]/,
		$node->safe_psql(
			'postgres', q{
			SELECT fast_drops, full_scan_drops FROM buffers.stats;
			SELECT detail, amount FROM buffers.status WHERE item = 'drops left to the server'})
	];
}

# The reasons in buffers.status that have grown since drop_counts(), as "2: too many ...".
sub reasons_since
{
	my ($node, $before) = @_;
	my (undef, undef, %old) = @$before;
	my (undef, undef, %new) = @{ drop_counts($node) };

	$new{$_} -= $old{$_} for keys %old;
	return join '; ', map { "$new{$_}: $_" } grep { $new{$_} } sort keys %new;
}

# What buffers.status says of the parts of src/drop that are not active, one to a line.
sub inactive_parts
{
	my ($node) = @_;

	return $node->safe_psql(
		'postgres', q{
		SELECT item || ': ' || detail FROM buffers.status
		WHERE item IN ('drop', 'truncation', 'replay of drops') AND NOT active});
}

# The growth of the counters since drop_counts(), as "2 fast, 0 scanned".
sub counts_since
{
	my ($node, $before) = @_;
	my $now = drop_counts($node);

	return sprintf '%d fast, %d scanned', map { $now->[$_] - $before->[$_] } 0, 1;
}

# The path of a relation's main file, and its relfilenode.
sub file_of
{
	my ($node, $relation) = @_;
	my $path = $node->safe_psql('postgres', "SELECT pg_relation_filepath('$relation')");

	return ($node->data_dir . "/$path", $path =~ /(\d+)$/);
}

sub truncate_file
{
	my ($path, $blocks) = @_;

	truncate $path, $blocks * 8192 or die "could not truncate $path: $!";
	return;
}

sub buffers_of
{
	my ($node, $relfilenode) = @_;

	return $node->safe_psql('postgres',
		"SELECT count(*) FROM pg_buffercache WHERE relfilenode = $relfilenode");
}

# How many of the pool's pages meet a condition on all_pages.
sub pages_of
{
	my ($node, $condition) = @_;

	return $node->safe_psql('postgres', "SELECT count(*) FROM all_pages WHERE $condition");
}

# The relfilenodes of the user's relations that have pages in each cache.
sub cached_relations
{
	my ($node) = @_;
	my %cached = (shared_buffers => [], pool => []);

	for (
		split /\n/,
		$node->safe_psql(
			'postgres', q{
			SELECT 'shared_buffers', relfilenode FROM pg_buffercache WHERE relfilenode >= 16384
			UNION SELECT 'pool', relfilenode FROM all_pages WHERE relfilenode >= 16384}))
	{
		my ($cache, $relfilenode) = split /\|/;

		push @{ $cached{$cache} }, $relfilenode;
	}
	return \%cached;
}

# One test: the caches and the data directory hold nothing of any relation that has ended,
# and every other relation has its file.  $before, from cached_relations(), must show an ended
# relation in each cache named in @caches (by default both), or this would prove nothing.
sub left_no_trace
{
	my ($node, $before, $name, @caches) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $data = $node->data_dir;
	my %live = map { /(\d+)$/ => "$data/$_" } split /\n/, $node->safe_psql(
		'postgres', q{
		SELECT pg_relation_filepath(oid) FROM pg_class
		WHERE relfilenode >= 16384 AND relpersistence <> 't'});
	my $now = cached_relations($node);
	my @faults;

	for my $cache (@caches ? @caches : keys %$before)
	{
		push @faults, "no ended relation was in $cache"
		  unless grep { !$live{$_} } @{ $before->{$cache} };
	}
	for my $cache (keys %$now)
	{
		push @faults, map { "$_ is still in $cache" } grep { !$live{$_} } @{ $now->{$cache} };
	}
	push @faults, map { "$_ is missing" } grep { !-e $_ && !-e "${_}_init" } values %live;
	for my $file (glob "$data/base/*/* $data/pg_tblspc/*/*/*/*")
	{
		my ($relfilenode, $suffix) = $file =~ m{/(\d+)([^/]*)$} or next;

		next if $relfilenode < 16384 || $live{$relfilenode};

		# A primary keeps the first file, emptied, until its next checkpoint.
		push @faults, "$file remains" if $suffix ne '' || -s $file;
	}
	return is(join("\n", @faults), '', "$name leaves no trace");
}

1;
