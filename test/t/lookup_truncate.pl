# A standby reads a table that its primary keeps truncating and refilling in another order.
#
# Two reads may meet two different files, and then list equal keys in different orders, with
# the stock code too.  Under one lock they must agree.
#
# PG_TEST_TRANSACTIONS is the number of refills (default 150).
use strict;
use warnings;

use BuffersTest;
use IPC::Run;
use LookupTest;
use PostgreSQL::Test::Utils;
use Replay;
use ScanShapes;
use Test::More;

my $primary = start_lookup_node('primary', max_standby_streaming_delay => -1);
my $writer = LookupTest->new($primary);
my $refill = 'BEGIN; TRUNCATE t;
	INSERT INTO t SELECT g % 20, g FROM generate_series(1, 600) g ORDER BY random(); COMMIT;';

$writer->sql("CREATE TABLE t (k int, v int); CREATE INDEX t_k ON t (k); $refill");
my $standby = start_standby($primary, 'standby');
my $reader = LookupTest->new($standby);
my @shapes = map { +{ %$_, sql => $_->{sql} =~ s/^SELECT k/SELECT v/r } }
  grep { $_->{name} !~ /Only/ } scan_shapes(7, 9);

my $stock = 'SET buffers.lookups = off; SELECT v FROM t WHERE k = 7; RESET buffers.lookups';
my $first = $reader->sql($stock);
$writer->sql($refill);
await_replay($writer, $reader);
my $second = $reader->sql($stock);
ok( $first ne $second && "@{[ sort split /\n/, $first ]}" eq "@{[ sort split /\n/, $second ]}",
	'with no lock between them, two stock scans give the same rows in different orders');

my $script = PostgreSQL::Test::Utils::tempdir . '/refill';
append_to_file($script, "$refill\nVACUUM t;\n");
my $refills = IPC::Run::start(
	[
		'pgbench', '--no-vacuum', "--file=$script",
		'--transactions=' . ($ENV{PG_TEST_TRANSACTIONS} // 150), $primary->connstr('postgres')
	],
	'>&',
	\my $output
);

my (%files, @differences, $reads);
my $moved = $reader->counted(
	sub {
		while ($refills->pumpable || keys %files < 10)
		{
			my $shape = $shapes[ $reads++ % @shapes ];
			my ($file, $off, @on) = split /\n?--\n/, $reader->sql(
				join "\n\\echo --\n",
				"$shape->{setup}; BEGIN; LOCK t IN ACCESS SHARE MODE; SELECT pg_relation_filenode('t');",
				"SET LOCAL buffers.lookups = off; $shape->{sql};",
				"SET LOCAL buffers.lookups = on; $shape->{sql};",
				"SELECT buffers.prewarm('t') AS a, buffers.prewarm('t_k') AS b \\gset\n$shape->{sql}; COMMIT"
			);

			$files{$file} = 1;
			push @differences, $shape->{name} if "@on" ne "$off $off" || $off =~ tr/\n// != 89;
			$refills->pumpable ? $refills->pump_nb : $writer->sql($refill);
		}
	}
);

ok($refills->finish, 'the primary refills the table') or diag $output;
note "$reads reads of ", scalar keys %files, ' files';
is("@differences", '', 'under one lock, served scans give the stock order');
cmp_ok($moved->{$_}, '>', $reads, "with $_") for qw(lookups copy_hits originals);
pool_is_sound($standby);
$_->quit for $writer, $reader;

done_testing();
