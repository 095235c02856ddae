# A session that runs statements with buffers.lookups on and off, and compares all that a
# user can see of them.
package LookupTest;

use strict;
use warnings;

use parent 'Session';

use BuffersTest;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(start_lookup_node disable_checksums patch_relation);

# Leaves the planner little but nested loops over index scans.
my %planner = (
	jit => 'off',
	max_parallel_workers_per_gather => 0,
	map { ("enable_$_" => 'off') } qw(seqscan bitmapscan hashjoin mergejoin material memoize)
);

my $views = q{
	CREATE VIEW seen_locks AS
		SELECT locktype, relation::regclass::text, page, tuple, mode FROM pg_locks
		WHERE pid = pg_backend_pid() AND coalesce(relation >= 16384, true)
		ORDER BY 1, 2, 3, 4, 5;
	CREATE VIEW seen_counts AS
		SELECT oid::regclass::text AS relation, scans, read, fetched
		FROM pg_class, pg_stat_get_xact_numscans(oid) scans,
			pg_stat_get_xact_tuples_returned(oid) read,
			pg_stat_get_xact_tuples_fetched(oid) fetched
		WHERE oid >= 16384 AND relnamespace = 'public'::regnamespace
			AND scans + read + fetched > 0
		ORDER BY 1;
	GRANT SELECT ON seen_locks, seen_counts TO PUBLIC};

# The columns of buffers.stats that the tests read, and two more: the visits to pages that are not
# copies, and the scans that were left to the stock code.
my %counters = (
	(map { ($_ => $_) } qw(lookups copy_hits located_hits misses refreshes evictions)),
	originals => 'located_hits + misses',
	refused => '(SELECT coalesce(sum(scans), 0) FROM buffers.scans WHERE reason IS NOT NULL)');
my @counters = sort keys %counters;
my $separator = '-- next part --';

# start_lookup_node($name, %settings): start_node, prepared for the sessions below.
sub start_lookup_node
{
	my ($name, %settings) = @_;
	my $node = start_node($name, %planner, %settings);

	$node->safe_psql('postgres', $views);
	create_all_pages($node);
	return $node;
}

# Restarts a node if it has to.
sub disable_checksums
{
	my ($node) = @_;

	return if $node->safe_psql('postgres', 'SHOW data_checksums') eq 'off';
	$node->stop;
	system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir);
	$node->start;
	return;
}

# patch_relation($node, $relation, $offset, $bytes): overwrites part of a file, with a restart.
sub patch_relation
{
	my ($node, $relation, $offset, $bytes) = @_;
	my $path = $node->data_dir . '/'
	  . $node->safe_psql('postgres', "SELECT pg_relation_filepath('$relation')");

	$node->stop;
	open my $file, '+<:raw', $path or die "cannot open $path: $!";
	seek $file, $offset, 0 or die "cannot seek in $path: $!";
	print $file $bytes;
	close $file or die "cannot write $path: $!";
	$node->start;
	return;
}

sub new
{
	my ($class, $node) = @_;
	my $self = $class->SUPER::new($node);

	$self->sql("\\set VERBOSITY verbose\n\\pset null NULL\nSET client_min_messages = warning");
	return $self;
}

# counted($code): how far each of those counters moves while the code runs.
sub counted
{
	my ($self, $code) = @_;
	my $read = 'SELECT ' . join(', ', @counters{@counters}) . ' FROM buffers.stats';
	my @before = split /\|/, $self->sql($read);

	$code->();
	my @after = split /\|/, $self->sql($read);
	return { map { $counters[$_] => $after[$_] - $before[$_] } 0 .. $#counters };
}

# measure($sql): those counters, and the output as {rows}.
sub measure
{
	my ($self, $sql) = @_;
	my $rows;
	my $moved = $self->counted(sub { $rows = $self->sql($sql) });

	return { %$moved, rows => $rows };
}

# warm($sql): repeats a query until its pages have earned copies, which is a matter of chance: until
# it reads nothing else, or 200 runs have brought it no further.  Dies if it then reads no copy.
sub warm
{
	my ($self, $sql) = @_;
	my ($fewest, $moved);

	for (my $vain = 0; $vain < 5; $vain++)
	{
		$self->sql("$sql;" x 40);
		$moved = $self->measure($sql);
		last unless $moved->{originals};
		($fewest, $vain) = ($moved->{originals}, -1) if !$fewest || $moved->{originals} < $fewest;
	}
	die "$sql\nreads no copy" unless $moved->{copy_hits};
	return;
}

# prewarm(@relations): copies the pages of those that can have copies.
sub prewarm
{
	my ($self, @relations) = @_;

	$self->sql(
		"SELECT count(buffers.prewarm(oid)) FROM pg_class
		WHERE oid = ANY ('{@{[ join ',', @relations ]}}'::regclass[]) AND relpersistence = 'p'
			AND relam IN (SELECT oid FROM pg_am WHERE amname IN ('heap', 'btree'))"
	);
	return;
}

# visits($index, $sql): the output as {rows}, and what that adds to the index's served
# {scans}, {copy_hits}, {located_hits} and {misses}.
sub visits
{
	my ($self, $index, $sql) = @_;
	my @columns = qw(scans copy_hits located_hits misses);
	my $read = 'SELECT ' . join(', ', map { "coalesce(sum($_), 0)" } @columns)
	  . " FROM buffers.index_stats WHERE relation = '$index'::regclass AND reason IS NULL";
	my @before = split /\|/, $self->sql($read);
	my $rows = $self->sql($sql);
	my @after = split /\|/, $self->sql($read);

	return { rows => $rows, map { $columns[$_] => $after[$_] - $before[$_] } 0 .. $#columns };
}

# asserts_index_order(): whether the server's own B-tree code would fail an assertion on an index
# whose order and operators disagree.
sub asserts_index_order
{
	my ($self) = @_;

	return $self->{node}->pg_version >= 17 && $self->sql('SHOW debug_assertions') eq 'on';
}

# misreads_ranges(): whether the stock code reads a range from a GiST index wrongly unless that is the
# first column, as it does before 15.19 and 18.6.
sub misreads_ranges
{
	my ($self) = @_;

	return $self->{misreads_ranges} //= '42' ne $self->sql(
		q{BEGIN;
		CREATE TEMP TABLE probe AS
			SELECT '::1'::inet AS a, numrange(repeat('7', 200)::numeric, repeat('8', 200)::numeric) AS r, 42 AS who;
		CREATE INDEX ON probe USING gist (a inet_ops, r) INCLUDE (who);
		SET LOCAL buffers.lookups = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
		SET LOCAL enable_indexscan = on; SET LOCAL enable_indexonlyscan = on;
		SELECT who FROM probe WHERE a = '::1';
		ROLLBACK});
}

# pinned(): how many frames are pinned, by anyone.
sub pinned
{
	my ($self) = @_;

	return $self->sql('SELECT pinned FROM buffers.summary');
}

# Runs a statement in a transaction that is rolled back.  A read runs again at the end, when
# the pages that it missed at first have been copied.
sub observe
{
	my ($self, $lookups, $sql, %options) = @_;
	my $read = $options{writes} ? 'NULL' : 'read';
	my @parts = (
		[ rows => $sql ],
		[ locks => 'TABLE seen_locks' ],
		[ counts => "SELECT relation, scans, $read, fetched FROM seen_counts" ]
	);
	my %seen;

	push @parts,
	  [ plan => "EXPLAIN (ANALYZE, COSTS off, TIMING off, SUMMARY off, BUFFERS off) $sql" ]
	  unless $options{script};
	push @parts, [ again => $sql ] unless $options{writes};
	(my $output, $seen{messages}) = $self->attempt(
		join "\n",
		'SELECT pg_stat_force_next_flush() \gset',
		'BEGIN;',
		($options{setup} // '') . ';',
		"SET LOCAL buffers.lookups = $lookups;",
		'\set ON_ERROR_ROLLBACK on',
		(map { "$_->[1];\n\\echo '$separator'" } @parts),
		'\set ON_ERROR_ROLLBACK off',
		'ROLLBACK'
	);
	@seen{ map { $_->[0] } @parts } = split /\n?\Q$separator\E\n?/, $output, -1;
	$seen{plan} =~ s/(Heap Fetches:|Heap Blocks:|Bitmap(And|Or| Index Scan)).*|.*Index Recheck.*\n//g
	  if $options{writes} && $seen{plan};

	# A documented difference: a served scan counts the descents that it makes for a list.  An error
	# hides the plan.
	if ($seen{plan} ? $seen{plan} =~ /Index Cond: .*= ANY/ : $sql =~ /\b(ANY|IN) \(| OR /)
	{
		$seen{counts} =~ s/^(\w+)\|\d+/$1|some/mg;
		$seen{plan} =~ s/Index Searches: \d+//g if $seen{plan};
	}
	return \%seen;
}

sub first_difference
{
	my ($on, $off, @parts) = @_;

	for my $part (grep { ($on->{$_} // '') ne ($off->{$_} // '') } @parts)
	{
		my @on = split /\n/, $on->{$part}, -1;
		my @off = split /\n/, $off->{$part}, -1;
		my $line = 0;

		$line++ while $line < @on && $line < @off && $on[$line] eq $off[$line];
		return sprintf "%s, line %d:\n  on: %.300s\n off: %.300s\n%s", $part, $line + 1,
		  $on[$line] // '(no more)', $off[$line] // '(no more)', $off->{plan} // '';
	}
	return '';
}

# compare($sql, %options): the counters of the run with lookups on, what the run with them
# off saw, and the first {difference} between the two.  Options:
#   setup   statements to run first in each transaction
#   writes  the statement leaves dead rows or row locks, so that no two runs read the same
#   script  several statements, or one that EXPLAIN does not take
sub compare
{
	my ($self, $sql, %options) = @_;
	my ($moved, $on, $off, $difference);

	# Whichever run comes first kills the dead index entries, and so reads more of them.  It
	# also makes the plans that get cached, and so locks more indexes.
	for (1 .. 3)
	{
		$moved = $self->counted(sub { $on = $self->observe('on', $sql, %options) });
		$off = $self->observe('off', $sql, %options);
		$difference = first_difference($on, $off, qw(messages rows again));
		last if $difference;
		$difference = first_difference($on, $off, qw(locks counts plan));
		last unless $difference;
	}
	return { %$moved, %$off, difference => $difference };
}

# One test that there is no difference.  More options, each a pattern unless said:
#   rows    the output, as a pattern or a string; by default, anything but nothing
#   plan    what the plan must hold for the test to mean anything
#   error   the expected messages; by default, none
sub check
{
	my ($self, $name, $sql, $judge, %options) = @_;
	my $result = $self->compare($sql, %options);
	my %expected = (
		rows => $options{rows} // ($options{error} ? qr/^/ : qr/./),
		plan => $options{plan} // qr/^/,
		messages => $options{error} // ''
	);
	my @faults = grep { $_ } $result->{difference}, $judge->($result);
	local $Test::Builder::Level = $Test::Builder::Level + 2;

	for my $part (sort keys %expected)
	{
		my ($got, $wanted) = ($result->{$part} // '', $expected{$part});

		push @faults, sprintf "%s should be %s:\n%.1500s", $part, $wanted, $got
		  unless ref $wanted ? $got =~ $wanted : $got eq $wanted;
	}
	ok(!@faults, $name) or diag join "\n", $sql, @faults;
	return $result;
}

# served($name, $sql, %options): the same answers with every scan served, and the pool as it is.
# If that run reads no copy, a second test makes some.  More options:
#   lookups    how many scans one run of the statement makes
#   no_copies  the scans are of a kind that reads none
sub served
{
	my ($self, $name, $sql, %options) = @_;
	my $runs = 1 + !$options{script} + !$options{writes};
	my $judge = sub {
		my ($result, $needs_copies) = @_;
		my $lookups = $result->{lookups};

		return
		  if ($options{lookups} ? $lookups == $runs * $options{lookups} : $lookups > 0)
		  && !$result->{refused}
		  && ($result->{copy_hits} || !$needs_copies);
		return "$lookups served and $result->{refused} not in $runs runs, $result->{copy_hits} copies read\n"
		  . ($result->{plan} // '');
	};
	my $result = $self->check("served: $name", $sql, sub { $judge->($_[0], 0) }, %options);

	return $result if $result->{copy_hits} || $options{no_copies};

	my $read = join ',', $result->{counts} =~ /^(\w+)\|/mg;

	$self->prewarm($read,
		split /\n/, $self->sql("SELECT indrelid FROM pg_index WHERE indexrelid = ANY ('{$read}'::regclass[])"));
	return $self->check("served from copies: $name", $sql, sub { $judge->($_[0], 1) }, %options);
}

# not_served($name, $sql, %options): the same answers, from the stock code.
sub not_served
{
	my ($self, $name, $sql, %options) = @_;

	return $self->check(
		"not served: $name",
		$sql,
		sub {
			my ($result) = @_;

			return if $result->{lookups} + $result->{copy_hits} + $result->{originals} == 0;
			return "$result->{lookups} served, $result->{copy_hits} copies read";
		},
		$options{script} ? () : (plan => qr/Scan/),
		%options
	);
}

# answers_with($copies, $name, $sql, $rows): answers() if $copies is 1, and its opposite if 0.
sub answers_with
{
	my ($self, $copies, $name, $sql, $rows) = @_;
	my $result = $self->measure($sql);
	local $Test::Builder::Level = $Test::Builder::Level + 2;

	is_deeply(
		{ rows => $result->{rows}, served => $result->{lookups} > 0, copies => 0 + !!$result->{copy_hits} },
		{ rows => $rows, served => 1, copies => $copies }, $name);
	return $result;
}

# answers($name, $sql, $rows): one test, that a served scan gives this output here and now,
# and reads a copy on the way.
sub answers
{
	my ($self, @test) = @_;

	return $self->answers_with(1, @test);
}

# answers_without_copies($name, $sql, $rows): the same, but it must read none.
sub answers_without_copies
{
	my ($self, @test) = @_;

	return $self->answers_with(0, @test);
}

1;
