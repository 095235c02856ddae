# Readers on a primary and a standby check an invariant while writers split, delete and
# recycle pages and VACUUM runs, with a tiny pool and tiny shared_buffers.
#
# PG_TEST_TRANSACTIONS is the number that each client runs (default 400).
use strict;
use warnings;

use BuffersTest;
use IPC::Run;
use LookupTest;
use PostgreSQL::Test::Utils;
use ScanShapes;
use Test::More;

my $transactions = $ENV{PG_TEST_TRANSACTIONS} // 400;
my $primary = start_lookup_node(
	'primary',
	'buffers.size' => '1MB',
	shared_buffers => '1MB',
	max_standby_streaming_delay => -1
);

# Every account always has 30 entries, numbered from 1, that add up to 0.  They are wide, so
# they span leaves, and each rewrite moves them to the right and leaves empty pages behind.
$primary->safe_psql(
	'postgres', q{
	CREATE EXTENSION amcheck;
	CREATE SEQUENCE edition;
	CREATE TABLE ballast WITH (fillfactor = 10) AS SELECT repeat('-', 500) FROM generate_series(0, 139);
	CREATE TABLE entry (account int, edition int8, n int, amount int, memo text, touched int)
		WITH (vacuum_truncate = off, vacuum_index_cleanup = on, fillfactor = 80);
	CREATE INDEX entry_key ON entry (account, edition, n, memo) INCLUDE (amount);
	CREATE FUNCTION rewrite(int) RETURNS void LANGUAGE sql AS $$
		SELECT pg_advisory_xact_lock($1);
		DELETE FROM entry WHERE account = $1;
		INSERT INTO entry SELECT $1, e, n, (2 * n - 31) * e, repeat(md5(n::text), 12), 0
			FROM nextval('edition') e, generate_series(1, 30) n $$;
	CREATE FUNCTION audit(first int) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		r record;
	BEGIN
		FOR r IN SELECT a, k.*, h.* FROM generate_series(first, first + 3) a,
			LATERAL (SELECT array_agg(n) AS listed, sum(amount) AS balance
				FROM entry WHERE account = a) k,
			LATERAL (SELECT array_agg(n) AS fetched, sum(amount) + max(touched) - min(touched) AS total
				FROM entry WHERE account = a) h
		LOOP
			IF (r.listed, r.fetched, r.balance, r.total) IS DISTINCT FROM
				(ARRAY(SELECT generate_series(1, 30)), r.listed, 0::int8, 0::int8) THEN
				RAISE 'broken account: %', r;
			END IF;
		END LOOP;
	END $$;
	CREATE FUNCTION audit_range(first int) RETURNS void STABLE LANGUAGE plpgsql AS $$
	DECLARE
		wanted int[] := ARRAY(SELECT a * 100 + n
			FROM generate_series(first, first + 3) a, generate_series(1, 30) n ORDER BY 1);
		keys text;
		backward bool;
		listed int[];
		balance numeric;
	BEGIN
		FOREACH keys IN ARRAY ARRAY['BETWEEN $1 AND $1 + 3', 'IN ($1 + 3, $1, $1 + 2, $1 + 1)'] LOOP
			FOREACH backward IN ARRAY '{f, t}'::bool[] LOOP
				EXECUTE format('SELECT array_agg(account * 100 + n), sum(amount) FROM (SELECT *
					FROM entry WHERE account %s ORDER BY account %2$s, edition %2$s, n %2$s) _',
					keys, CASE WHEN backward THEN 'DESC' ELSE '' END)
				INTO listed, balance USING first;
				IF backward THEN
					listed := ARRAY(SELECT listed[i] FROM generate_subscripts(listed, 1, true) i);
				END IF;
				IF (listed, balance) IS DISTINCT FROM (wanted, 0) THEN
					RAISE 'broken accounts %, backward %: % %', keys, backward, listed, balance;
				END IF;
			END LOOP;
		END LOOP;
	END $$;
	SELECT rewrite(a) FROM generate_series(1, 60) a;
	VACUUM ANALYZE entry}
);
my $first_lsn =
  $primary->safe_psql('postgres', q{SELECT lsn FROM pg_create_physical_replication_slot('keep_wal', true)});
my $standby = start_standby($primary, 'standby');

my $parallel = join '; ', 'SET max_parallel_workers_per_gather = 2', 'SET cpu_tuple_cost = 10',
  map { "SET $_ = 0" } qw(parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size min_parallel_index_scan_size);
my @scans = qw(indexscan indexonlyscan bitmapscan);
my @rare_scans = ('seqscan', map { "parallel_$_" } @scans, 'seqscan');
my %scripts = (
	audit => 'SELECT audit(:a);',
	(
		map {
			my $setup = only_plan(s/parallel_//r) . (/parallel/ ? "; $parallel" : '');

			($_ => 'BEGIN; ' . $setup =~ s/SET/SET LOCAL/gr . '; SELECT audit_range(:a); COMMIT;')
		} @scans, @rare_scans
	),
	serializable => 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT audit(:a), audit_range(:a); COMMIT;',
	rewrite => 'SELECT rewrite(:a);',
	abort => 'BEGIN; SELECT rewrite(:a); ROLLBACK;',
	touch => 'BEGIN; SELECT pg_advisory_xact_lock(:a);
		UPDATE entry SET touched = touched + 1 WHERE account = :a; COMMIT;',
	crowd => q{SELECT count(buffers.read('ballast', block)) FROM generate_series(0, 139) block;},
	vacuum => 'VACUUM (SKIP_LOCKED) entry;'
);
my $folder = PostgreSQL::Test::Utils::tempdir;
append_to_file("$folder/$_", "\\set a random_exponential(1, 57, 3)\n$scripts{$_}\n")
  for keys %scripts;

sub start_clients
{
	my ($node, $clients, @mix) = @_;
	my $run = { node => $node, output => '' };

	$run->{process} = IPC::Run::start(
		[
			'pgbench', '--no-vacuum',
			"--client=$clients", "--transactions=$transactions",
			(map { "--file=$folder/$_" } @mix), $node->connstr('postgres')
		],
		'>&',
		\$run->{output}
	);
	return $run;
}

my @reads = ((map { "$_\@10" } @scans, 'crowd'), @rare_scans);

for my $run (
	start_clients($primary, 4, qw(audit@70 rewrite@40 abort@10 touch@20 vacuum@10 serializable@10), @reads),
	start_clients($standby, 2, 'audit@30', @reads))
{
	my $node = $run->{node};

	ok($run->{process}->finish, 'every account balances on the ' . $node->name)
	  or diag $run->{output};
	cmp_ok(stat_of($node, $_), '>', 0, "with $_") for qw(lookups copy_hits located_hits misses evictions);
	ok($node->poll_query_until('postgres', 'SELECT pinned = 0 FROM buffers.summary'),
		'no pin is left');
	pool_is_sound($node);
}

my ($records) = run_command(
	[ 'pg_waldump', '--path', $primary->data_dir, '--stats=record', "--start=$first_lsn", '--end', $primary->lsn('flush') ]);

like($records, qr{^Btree/REUSE_PAGE +[1-9]}m, 'index pages were deleted and recycled');
is(
	$primary->safe_psql(
		'postgres',
		q{SET client_min_messages = warning; SELECT bt_index_parent_check('entry_key', true)}
	),
	'',
	'no live entry was killed'
);

done_testing();
