# A copy or a located page is a block hit wherever the server counts those.
use strict;
use warnings;

use BuffersTest;
use JSON::PP;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main', shared_preload_libraries => 'buffers,pg_stat_statements');
my $session = LookupTest->new($node);
my $has_io_view = $node->pg_version >= 16;

# Neighbouring keys are on different pages, so that each row is one visit to the table.  That is
# small enough to be read from copies.
$session->sql(
	'CREATE EXTENSION pg_stat_statements;
	CREATE TABLE t WITH (fillfactor = 10) AS
		SELECT g * 109 % 2700 AS k, g AS v FROM generate_series(1, 2700) g;
	CREATE INDEX t_k ON t (k);
	VACUUM (FREEZE, ANALYZE) t'
);

my %sources = (
	table => q{SELECT heap_blks_hit FROM pg_statio_user_tables WHERE relname = 't'},
	index => q{SELECT idx_blks_hit FROM pg_statio_user_indexes WHERE relname = 't'},
	reads => q{SELECT heap_blks_read + idx_blks_read FROM pg_statio_user_tables WHERE relname = 't'},
	statements => q{SELECT coalesce(sum(shared_blks_hit), 0) FROM pg_stat_statements
		WHERE query LIKE '%SELECT k FROM%' AND query NOT LIKE '%pg_stat%'},
	database => q{SELECT blks_hit FROM pg_stat_database WHERE datname = 'postgres'},
	$has_io_view
	? (io => q{SELECT sum(hits) FROM pg_stat_io WHERE backend_type = 'client backend'
		AND object = 'relation' AND context = 'normal'})
	: ()
);
my @sources = sort keys %sources;

# The queries that read the counts cause hits too, but the same number each time.
$session->sql('PREPARE counts AS SELECT ' . join ', ', map { "($sources{$_})" } @sources);

sub counts { return split /\|/, $session->sql("SELECT pg_stat_force_next_flush() \\gset\nEXECUTE counts"); }

# How far a query moves each source, and the counters of buffers.stats.
sub numbers
{
	my ($sql) = @_;
	my @before = counts();
	my $moved = $session->measure($sql);
	my @after = counts();

	return { %$moved, map { $sources[$_] => $after[$_] - $before[$_] } 0 .. $#sources };
}

sub explained_hits
{
	my ($sql) = @_;

	return decode_json($session->sql("EXPLAIN (ANALYZE, BUFFERS, FORMAT json) $sql"))
	  ->[0]{Plan}{'Shared Hit Blocks'};
}

# With a generic plan, only the scan touches the table and its index.
$session->sql('SET plan_cache_mode = force_generic_plan');
counts() for 1 .. 3;

for my $way ('copies', 'located pages')
{
	# One update on each page keeps the table out of the pool.
	$session->sql(q{UPDATE t SET v = v WHERE (ctid::text::point)[1] = 1}) if $way ne 'copies';
	for my $shape (grep { $_->{name} !~ /Only/ } scan_shapes(100, 900))
	{
		my $run = 'EXECUTE scan';

		# A row that a merge join keeps never comes from a copy.
		next if $way eq 'copies' && $shape->{name} =~ /merge/;
		$session->sql("$shape->{setup}; PREPARE scan AS $shape->{sql}; SELECT pg_stat_statements_reset()");
		$session->prewarm('t', 't_k');
		$session->sql($run);
		$session->sql('SET buffers.lookups = off; ' . $run);
		numbers($run);
		my $stock = numbers($run);
		$session->sql('RESET buffers.lookups');
		my $served = numbers($run);
		my $hits = $served->{table} + $served->{index};

		subtest "$shape->{name}, $way" => sub {
			cmp_ok($served->{ $way eq 'copies' ? 'copy_hits' : 'located_hits' }, '>=', 0.95 * $served->{table},
				'the table is read that way');
			cmp_ok($served->{table}, '>', 100, 'pg_statio_* counts hits on the table');
			is($served->{table}, $stock->{table}, 'as many as for the stock scan');
			cmp_ok($served->{index}, '>', 0, 'and on the index');
			is($served->{copy_hits} + $served->{originals}, $shape->{own_scan} ? $served->{table} : $hits,
				'one for each visit');
			is($served->{reads}, 0, 'none of which is a read');
			is(explained_hits($run), $hits, 'EXPLAIN agrees');
			is($served->{$_} - $hits, $stock->{$_} - $stock->{table} - $stock->{index}, "so does $_")
			  for 'statements', 'database', $has_io_view ? 'io' : ();
		};
		$session->sql('DEALLOCATE scan');
	}
}

# A temporary table's pages are located among the session's local buffers.
$session->sql('CREATE TEMP TABLE temporary AS TABLE t; CREATE INDEX ON temporary (k); VACUUM ANALYZE temporary');

my $local_hits = join ', ', q{SELECT pg_stat_get_blocks_hit('temporary'::regclass)},
  $has_io_view ? q{(SELECT sum(hits) FROM pg_stat_io WHERE object = 'temp relation')} : ();

for my $scan (qw(indexscan bitmapscan seqscan))
{
	my %moved;

	$session->sql(only_plan($scan) . '; PREPARE scan AS SELECT sum(v) FROM temporary WHERE k < 900; EXECUTE scan');
	for my $lookups (qw(off on))
	{
		my $read = "SELECT pg_stat_force_next_flush() \\gset\n$local_hits";
		my @before = split /\|/, $session->sql("SET buffers.lookups = $lookups; $read");
		my $run = $session->measure('EXECUTE scan');
		my @after = split /\|/, $session->sql($read);

		$moved{$lookups} = { %$run, hits => [ map { $after[$_] - $before[$_] } 0 .. $#before ] };
	}
	is_deeply([ @{ $moved{on} }{qw(rows hits misses)} ], [ @{ $moved{off} }{qw(rows hits)}, 0 ],
		"a $scan of a temporary table counts the stock scan's hits");
	cmp_ok($moved{on}{located_hits}, '>=', $moved{on}{hits}[0], '... and all its pages were located');
	$session->sql('DEALLOCATE scan');
}
$session->quit;

done_testing();
