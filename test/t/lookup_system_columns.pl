# xmax, cmin and cmax change in place, so a row that a scan has reached must show a lock, an
# update or a deletion that comes before the column is read, as it does in the stock scan.
use strict;
use warnings;

use BuffersTest;
use LookupTest;
use ScanShapes;
use Test::More;

my $node = start_lookup_node('main');
my ($session, $other) = map { LookupTest->new($node) } 1 .. 2;

# Transaction IDs differ from run to run, so the tests show only whether xmax is set.
my $columns = q{k, xmax::text <> '0' AS has_xmax, cmin, cmax, ctid};
my %changes = (
	'an update' => 'UPDATE t SET v = v + 1 WHERE k + 0 = %s',
	'a deletion' => 'DELETE FROM t WHERE k + 0 = %s',
	'a row lock' => 'SELECT FROM t WHERE k + 0 = %s FOR SHARE'
);
my %plans = (
	'Index Scan' => only_plan('indexscan'),
	'Bitmap Heap Scan' => only_plan('bitmapscan'),
	'Seq Scan' => only_plan('seqscan')
);

# Runs the steps, each [session, statement], on a new table whose pages all have copies.
sub outcome
{
	my ($lookups, $plan, @steps) = @_;

	$session->sql(
		"DROP TABLE IF EXISTS t;
		CREATE TABLE t WITH (fillfactor = 70) AS SELECT g AS k, 0 AS v FROM generate_series(1, 400) g;
		CREATE INDEX t_k ON t (k); VACUUM ANALYZE t; $plan"
	);
	$session->prewarm('t', 't_k');
	$session->sql("SET buffers.lookups = $lookups; BEGIN; UPDATE t SET v = 1 WHERE false");

	my @output;
	my $moved = $session->counted(sub { @output = map { $_->[0]->sql($_->[1]) } @steps });

	$session->sql('ROLLBACK');
	return { rows => join("\n", grep { length } @output), served => 0 + !!$moved->{lookups} };
}

sub is_like_stock
{
	my ($name, $shows_change, @run) = @_;
	my $stock = outcome('off', @run);

	die "the stock scan does not show $name:\n$stock->{rows}" unless $stock->{rows} =~ $shows_change;
	return is_deeply(outcome('on', @run), { %$stock, served => 1 }, $name);
}

$other->sql('SET buffers.lookups = off');
for my $plan (sort keys %plans)
{
	for my $change (sort keys %changes)
	{
		my $change_row = sub { sprintf $changes{$change}, @_ };
		my $cursor = sub { [ $session, "DECLARE c SCROLL CURSOR FOR $_[0]; FETCH 3 c" ] };
		my $rest = [ $session, 'FETCH 2 c; FETCH BACKWARD 4 c; CLOSE c' ];

		for my $writer ($session, $other)
		{
			my $whose = $writer == $session ? 'its own transaction' : 'another';
			my @write = map { [ $writer, $change_row->($_) ] } 2, 4;

			is_like_stock("$plan: a cursor shows $change by $whose",
				qr/^4\|t/m, $plans{$plan}, $cursor->("SELECT $columns FROM t WHERE k < 300"), @write, $rest);
			is_like_stock("$plan: and so does its filter",
				qr/^3\n5$/m, $plans{$plan}, $cursor->(q{SELECT k FROM t WHERE k < 300 AND xmax = '0'}), @write, $rest);
		}

		# The function runs when the scan has the row already.
		$session->sql(
			"CREATE OR REPLACE FUNCTION change(key int) RETURNS bool LANGUAGE sql COST 0.001
			SET buffers.lookups = off AS '@{[ $change_row->('key') ]}; SELECT true'"
		);
		is_like_stock("$plan: $change by a function earlier in the select list",
			qr/^t\|4\|t/m, $plans{$plan}, [ $session, "SELECT change(k), $columns FROM t WHERE k < 6" ]);
		is_like_stock("$plan: $change by its filter, of the next row",
			qr/^4\|t/m, $plans{$plan}, [ $session, "SELECT $columns FROM t WHERE k < 6 AND change(k + 1)" ]);
		is_like_stock(
			"$plan: $change between the searches of a nested loop",
			qr/^4\|t/m, $plans{$plan},
			$cursor->("SELECT $columns FROM generate_series(1, 9) g, LATERAL (SELECT *, xmax, cmin, cmax, ctid
				FROM t WHERE k = g OFFSET 0) t"),
			[ $session, $change_row->(4) ], $rest
		);
	}
}
$_->quit for $session, $other;

done_testing();
