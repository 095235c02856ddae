# The list follows DDL and transactions, and refuses what cannot be kept.
use strict;
use warnings;

use BuffersTest;
use IPC::Run;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

my $node = start_node('main', max_prepared_transactions => 1);

sub sql { return $node->safe_psql('postgres', @_); }

# The stored rows, each of which must also name a relation.
sub list_is
{
	my ($statements, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sql($statements);
	return is(
		sql(q{
			SELECT string_agg(schema_name || '.' || relation_name, ' '
			                  ORDER BY schema_name, relation_name),
			       count(*) = (SELECT count(*) FROM buffers.kept)
			FROM buffers.keep_list}),
		"$expected|t",
		$name // $statements);
}

sql('CREATE ROLE owner; GRANT CREATE ON DATABASE postgres TO owner');
my $as_owner = 'SET ROLE owner;';
sql($as_owner . 'CREATE SCHEMA a; CREATE SCHEMA b;' . pages_sql('a.t', 10)
	  . 'ALTER TABLE a.t ADD CONSTRAINT i PRIMARY KEY (id)');

list_is(q{BEGIN; SELECT buffers.keep('a.t'); ROLLBACK}, '', 'keep is undone by a rollback');
list_is(q{SELECT buffers.keep('a.t'), buffers.keep('a.i')}, 'a.i a.t');
list_is(q{BEGIN; SELECT buffers.release('a.t'); ROLLBACK}, 'a.i a.t', 'and so is release');

# The owner has no privilege on the list.
list_is("$as_owner ALTER TABLE a.t RENAME TO u", 'a.i a.u');
list_is("$as_owner ALTER TABLE a.u RENAME CONSTRAINT i TO j", 'a.j a.u');
list_is("$as_owner ALTER TABLE a.u SET SCHEMA b", 'b.j b.u');
list_is(qq{$as_owner ALTER SCHEMA b RENAME TO "Odd 'one'"}, q{Odd 'one'.j Odd 'one'.u});
list_is(
	qq{$as_owner BEGIN; ALTER SCHEMA "Odd 'one'" RENAME TO b; ALTER INDEX b.j RENAME TO k;
	ALTER INDEX b.k RENAME TO i; SAVEPOINT s; DROP TABLE b.u; ROLLBACK TO s; COMMIT},
	'b.i b.u', 'several changes in one transaction');
list_is("$as_owner $_", 'b.i b.u')
  for 'ALTER TABLE b.u ALTER id TYPE bigint', 'REINDEX INDEX CONCURRENTLY b.i', 'TRUNCATE b.u',
  'ALTER TABLE b.u ADD extra int, DROP filler', 'CREATE TEMP TABLE u (); DROP TABLE u';
list_is('VACUUM FULL pg_proc', 'b.i b.u');
list_is("$as_owner ALTER TABLE b.u DROP id", 'b.u', 'an index that goes with its column');
list_is("$as_owner BEGIN; DROP TABLE b.u; CREATE TABLE b.u (id int); COMMIT",
	'', 'a namesake of a dropped table is not kept');

# The other partition's index takes the name of the kept one.
list_is(
	q{CREATE TABLE b.p (id int, v int) PARTITION BY LIST (id);
	CREATE TABLE b.one PARTITION OF b.p FOR VALUES IN (1); CREATE TABLE b.two PARTITION OF b.p DEFAULT;
	CREATE INDEX ON b.p (id); CREATE INDEX ON b.p (v);
	SELECT buffers.keep('b.one_v_idx');
	ALTER TABLE b.one RENAME TO was_one; ALTER TABLE b.two RENAME TO one;
	ALTER TABLE b.p ALTER v TYPE bigint}, 'b.was_one_v_idx', "a partition's index that is rebuilt under a new name");
list_is('ALTER TABLE b.p ALTER v TYPE numeric', 'b.was_one_v_idx', '... or under the same');

my ($first, $second) = map { session($node) } 1 .. 2;
$first->must('BEGIN; DELETE FROM buffers.keep_list');
$second->start('ALTER TABLE b.p ALTER v TYPE bigint')->sleeps('Lock');
$first->must('COMMIT');
is($second->finish . listed($node), '', '... stays unlisted if it is released meanwhile');
$_->quit for $first, $second;
sql('DROP TABLE b.p');

# Each of the leaf's two indexes has a root that is named "ix".
list_is(
	q{CREATE TABLE a.top (id int, v int) PARTITION BY LIST (id);
	CREATE TABLE b.middle PARTITION OF a.top DEFAULT PARTITION BY LIST (id);
	CREATE TABLE b.leaf PARTITION OF b.middle DEFAULT;
	CREATE INDEX ix ON a.top (v); CREATE INDEX ix ON b.middle (id);
	SELECT buffers.keep('b.leaf_v_idx');
	ALTER TABLE b.leaf RENAME TO tip;
	ALTER TABLE a.top ALTER v TYPE bigint}, 'b.tip_v_idx', "... and is told from another by its root's schema");
sql('DROP TABLE a.top');

my $keep_both = q{
	CREATE TABLE IF NOT EXISTS b.u (id int); CREATE INDEX i ON b.u (id);
	SELECT buffers.keep('b.u'), buffers.keep('b.i');};
list_is("$keep_both DROP INDEX CONCURRENTLY b.i", 'b.u', 'DROP INDEX CONCURRENTLY');
list_is("$keep_both DO \$\$ BEGIN DROP INDEX b.i; END \$\$", 'b.u', 'a drop inside a function');
list_is(
	"$keep_both DO \$\$ BEGIN DROP TABLE b.u, missing; EXCEPTION WHEN undefined_table THEN DROP INDEX b.i; END \$\$",
	'b.u', 'a drop after one that failed');
list_is("$keep_both CREATE ROLE leaver; ALTER TABLE b.u OWNER TO leaver; DROP OWNED BY leaver",
	'', 'DROP OWNED');
list_is("$keep_both DROP SCHEMA b CASCADE", '', 'DROP SCHEMA');
list_is(
	q{CREATE MATERIALIZED VIEW m AS SELECT 1; SELECT buffers.keep('m'); REFRESH MATERIALIZED VIEW m},
	'public.m', 'a materialized view');

# Nothing tells the keeper how a prepared transaction ends.
sql(pages_sql('late', 20) . q{SELECT buffers.release('m')});
$node->restart;
workers_become($node, '', 'no worker stays for an empty list');
my $used = q{SELECT amount FROM buffers.status WHERE item = 'keep allowance used'};
my $prepare = q{BEGIN; SELECT buffers.keep('late'); PREPARE TRANSACTION 'p'; SELECT pg_sleep(0.3)};
sql($prepare);
is(sql($used), 20, 'keep holds its room until its transaction ends');
sql(q{ROLLBACK PREPARED 'p'});
workers_become($node, '', 'a rollback frees it');
sql($prepare);
$node->restart;
sql(q{SELECT pg_sleep(0.3); COMMIT PREPARED 'p'});
becomes_resident($node, 'late', 'a commit makes it last, even after a restart');

like(
	error_of($node, q{
		BEGIN; CREATE TABLE fresh (); CREATE TABLE other (); DROP TABLE other;
		ALTER TABLE late RENAME TO stale; ALTER TABLE fresh RENAME TO late; DROP TABLE stale; ROLLBACK}),
	qr/\A[^\n]*NOTICE:  00000: relation "stale" is dropped, and no longer kept\nHINT: .*keep\(\).*\nLOCATION.*\z/,
	'a drop that removes a name says so');
like(
	error_of($node, "BEGIN; CREATE INDEX i ON late (id); SELECT buffers.keep('i'); $_; ROLLBACK"),
	qr/"i" is dropped/, "and so does $_")
  for 'ALTER TABLE late DROP id', 'DROP SCHEMA public CASCADE';

my ($purge) = slurp_file('docs/keep.md') =~ /^(DELETE FROM .*)$/m;
list_is("INSERT INTO buffers.keep_list VALUES ('no such', 't'), ('public', 'gone'); $purge",
	'public.late', 'the documented statement deletes just the names without a relation');

sql('CREATE TABLE bystander ()');
($first, $second) = map { session($node) } 1 .. 2;
$first->run(q{BEGIN; SELECT buffers.keep('m')});
$_->must('SET client_min_messages = warning') for $first, $second;
is($second->run('CREATE TABLE other (); ALTER TABLE other RENAME TO another; DROP TABLE another'),
	'', 'an open keep holds up no DDL on other relations');
$second->start(q{SELECT buffers.keep('m')})->sleeps('Lock');
$first->run('COMMIT');
is($second->finish, 1, 'two sessions can keep one relation');
$first->run(q{BEGIN; ALTER SCHEMA public RENAME TO renamed});
is($second->run('DROP TABLE public.bystander'), '', 'nor does the rename of their schema');
$second->start('DROP MATERIALIZED VIEW public.m')->sleeps('Lock');
$first->run('ROLLBACK');
is($second->finish, '', 'two commands can meet on one entry');
list_is('', 'public.late', 'and leave the list right');

# Whichever comes first, the entry ends up with the new name.
sql('CREATE SCHEMA r; CREATE TABLE r.t (id int); CREATE INDEX i ON r.t (id)');
my $index = sql(q{SELECT 'r.i'::regclass::oid});
for my $rename (
	[ 'ALTER INDEX r.i RENAME TO j', 'r.j', 'ALTER INDEX r.j RENAME TO i' ],
	[ 'ALTER SCHEMA r RENAME TO s', 's.i', 'ALTER SCHEMA s RENAME TO r' ],
	[ 'ALTER TABLE r.t SET SCHEMA a', 'a.i', 'ALTER TABLE a.t SET SCHEMA r' ])
{
	my ($change, $name, $undo) = @$rename;
	my $keep = "SELECT buffers.keep($index)";

	for my $order ([ $keep, $change ], [ $change, $keep ])
	{
		$first->must("BEGIN; $order->[0]");
		$second->start($order->[1])->sleeps('Lock');
		$first->must('COMMIT');
		$second->finish;
		is(listed($node) =~ s/ ?public.late ?//r, $name, "$order->[1] during $order->[0]");
		sql("$undo; SELECT buffers.release($index)");
	}
}

sql(q{CREATE TABLE r.u (); SELECT buffers.keep('r.t'), buffers.keep('r.u')});
$_->must('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1') for $first, $second;
is($first->run('DROP TABLE r.t') . $second->run('DROP TABLE r.u')
	  . $first->run('COMMIT') . $second->run('COMMIT'),
	'', 'serializable transactions drop different kept tables');
$first->must('BEGIN; LOCK buffers.keep_list');
is($second->run('CREATE TABLE r.t (); ALTER TABLE r.t RENAME TO u; DROP TABLE r.u'),
	'', 'a lock on the list holds up no DDL');
$first->must('COMMIT');

list_is(
	q{CREATE TABLE "é'\$$" (); CREATE TABLE "ü'\$$" ();
	INSERT INTO buffers.keep_list VALUES ('public', 'é''\$$'), ('public', 'x'), ('public', 'late');
	UPDATE buffers.keep_list SET relation_name = 'ü''\$$' WHERE relation_name = 'x';
	DROP TABLE "é'\$$"},
	q{public.late public.ü'\$$}, 'INSERT and UPDATE, of names that share a hash');
sql(q{DROP TABLE "ü'\$$"});
like(
	error_of($node, q{
		BEGIN;
		INSERT INTO buffers.keep_list VALUES ('blue', 't'), ('green', 't');
		UPDATE buffers.keep_list SET schema_name = 'green' WHERE schema_name = 'blue'}),
	qr/23505: "green.t" is in/, 'an UPDATE cannot make two rows one');
like(error_of($node, q{INSERT INTO buffers.keep_list VALUES ('public', NULL)}), qr/23502/,
	'a null name is refused');
like(error_of($node, "$as_owner $_"), qr/42501/, "a plain role may not $_")
  for q{INSERT INTO buffers.keep_list VALUES ('a', 'b')}, 'DELETE FROM buffers.keep_list';

my %refused = (
	q{'pg_class'} => '42809: cannot keep relation "pg_class".*system catalog',
	q{'pg_temp.t'} => '42809.*temporary',
	q{'pg_tables'} => '42809.*not a table',
	q{'s'} => '42809.*not a table',
	q{(SELECT reltoastrelid FROM pg_class WHERE relname = 'wide')} => '42809.*with its table',
	0 => '42P01: there is no relation with OID 0');
sql('CREATE SEQUENCE s; CREATE TABLE wide (body text)');
like(error_of($node, "CREATE TEMP TABLE t (); SELECT buffers.keep($_)"), qr/$refused{$_}/s,
	"keep($_) is refused")
  for sort keys %refused;
like(error_of($node, "BEGIN READ ONLY; SELECT buffers.$_('late')"), qr/25006.*buffers\.$_/,
	"$_ is refused in a read-only transaction")
  for qw(keep release);

# These commands drop a kept table and its entry together.
sql('CREATE ROLE admin SUPERUSER');
is( error_of($node, qq{
		BEGIN;
		ALTER SCHEMA buffers OWNER TO admin;
		INSERT INTO buffers.keep_list VALUES ('s', 't');
		CREATE SCHEMA s AUTHORIZATION admin CREATE TABLE t ();
		SET LOCAL client_min_messages = warning;
		$_ CASCADE;
		ROLLBACK}),
	'', $_)
  for 'DROP SCHEMA s, buffers', 'DROP OWNED BY admin';
list_is(
	q{CREATE TABLE swapped (id int PRIMARY KEY); CREATE UNIQUE INDEX fresh ON swapped (id);
	SELECT buffers.keep('swapped_pkey'), buffers.keep('fresh');
	ALTER TABLE swapped DROP CONSTRAINT swapped_pkey, ADD CONSTRAINT swapped_pkey PRIMARY KEY USING INDEX fresh},
	'public.late public.swapped_pkey', 'a kept index takes the name of one that the same command drops');
sql('DROP TABLE swapped');

sql(q{INSERT INTO buffers.keep_list SELECT 'many', 't' || generate_series(1, 15000)});
is(error_of($node, "SET client_min_messages = warning; BEGIN; DROP $_ buffers CASCADE; ROLLBACK"),
	'', "DROP $_ works with more names than the server has locks")
  for qw(EXTENSION SCHEMA);
is(sql('SELECT count(*) FROM buffers.keep_list'), 15001, 'which a rollback brings back');

$first->must('BEGIN; DROP EXTENSION buffers');
$second->start(q{SELECT buffers.keep('wide')})->sleeps('Lock');
$first->must('COMMIT');
$second->finish;
is(sql(q{SELECT count(*) FROM pg_proc WHERE pronamespace = 'buffers'::regnamespace}),
	0, 'keep during DROP EXTENSION leaves no entry behind');

sql(q{
	CREATE TABLE buffers.keep_list (schema_name name NOT NULL, relation_name name NOT NULL);
	INSERT INTO buffers.keep_list VALUES ('public', 'late'), ('public', 'wide');
	DROP TABLE late});
is(sql('SELECT count(*) FROM buffers.keep_list'), 2, "a table that is not the extension's is not written");
workers_become($node, '', 'nor obeyed');

# As a migration does, or a restore in one transaction.  No loader can see that list yet.
sql('DROP SCHEMA buffers CASCADE;' . pages_sql('cold', 20) . 'VACUUM FULL cold');
$first->must(q{BEGIN; CREATE EXTENSION buffers; SELECT buffers.keep('cold'), pg_sleep(0.5)});
$first->must('COMMIT');
becomes_resident($node, 'cold', 'keep in the transaction that creates the extension');

$_->quit for $first, $second;
sql(pages_sql('alone', 10));
$node->stop;
IPC::Run::run([ 'postgres', '--single', '-D', $node->data_dir, 'postgres' ],
	'<', \"SELECT buffers.keep('alone')\n", '>&', \my $output);
unlike($output, qr/ERROR|WARNING/, 'keep needs no worker in single-user mode');
$node->start;
becomes_resident($node, 'alone cold', 'and takes effect at the next start');

done_testing();
