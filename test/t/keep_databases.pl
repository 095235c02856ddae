# Kept relations in several databases, and what the workers must not stand in the way of.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

# 2,048 buffers, of which 512 may be kept.
my $node = start_node('main', allow_in_place_tablespaces => 'on', log_min_messages => 'debug1');

sub sql { return $node->safe_psql('postgres', @_); }

sql('CREATE DATABASE one; CREATE EXTENSION pg_buffercache;' . pages_sql('t', 300));
$node->safe_psql('one',
	'CREATE EXTENSION buffers;' . pages_sql('big', 300) . pages_sql('small', 50));

sql(q{SELECT buffers.keep('t')});
like(error_of($node, q{SELECT buffers.keep('big')}, 'one'), qr/no room/,
	'the allowance is for the whole server');
sql(q{SELECT buffers.release('t')});
is($node->safe_psql('one', q{SELECT buffers.keep('big'), buffers.release('big'), buffers.keep('small')}),
	'300|t|50', 'a release makes room at once');
sql(q{SELECT buffers.keep('t')});
becomes_resident($node, 't', 'each database has its own list');

sub loaders_started
{
	return scalar(() = slurp_file($node->logfile) =~ /starting background worker process "buffers loader"/g);
}

# A visit may still be due, so it takes a few tries to find the server at rest.
my $at_rest;
for (1 .. 5)
{
	my $before = loaders_started();

	sql('UPDATE t SET id = id WHERE false; SELECT pg_sleep(2.5)');
	last if $at_rest = $before > 0 && loaders_started() == $before;
}
ok($at_rest, 'no loader starts while no catalog and no kept file changes');

# The loader waits for the catalog, and so is there when the owner drops the database.
sql('CREATE ROLE owner LOGIN SUPERUSER');
sql('CREATE DATABASE doomed OWNER owner');
$node->safe_psql('doomed', 'CREATE EXTENSION buffers');
my $blocker = do { local $ENV{PGUSER} = 'owner'; session($node, 'doomed') };
$blocker->must(q{BEGIN; LOCK pg_depend; INSERT INTO buffers.keep_list VALUES ('public', 't')});
sql('ALTER ROLE owner NOSUPERUSER');
my $await_loader = q{
	SET statement_timeout = '60s';
	DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_locks WHERE relation = 'pg_depend'::regclass AND NOT granted)
		LOOP PERFORM pg_sleep(0.01); END LOOP;
	END $$;};

# A keeper that is terminated during a visit must leave no lock behind.
sql($await_loader . q{
	SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
	WHERE backend_type IN ('buffers keeper', 'buffers loader') ORDER BY backend_type});
my $log_offset = -s $node->logfile;
is(error_of($node, "$await_loader SET ROLE owner; DROP DATABASE doomed WITH (FORCE)"),
	'', "the owner's DROP DATABASE WITH (FORCE) does not fail on a loader");
$blocker->abandon;

# With this catalog locked, the loader cannot even finish connecting.
sql('CREATE DATABASE stuck');
$blocker = session($node, 'stuck');
$blocker->must(q{CREATE EXTENSION buffers; INSERT INTO buffers.keep_list VALUES ('public', 't')});
$blocker->must(q{BEGIN; LOCK pg_class; INSERT INTO buffers.keep_list VALUES ('public', 'u')});
is(error_of($node, $await_loader =~ s/pg_depend/pg_class/r . 'DROP DATABASE stuck WITH (FORCE)'),
	'', 'nor does it wait for ever for one that is connecting');
$blocker->abandon;

sql('CREATE DATABASE two TEMPLATE one STRATEGY file_copy');
becomes_resident($node, 'small', 'a copy of a database keeps the same relations', 'two');
sql(q{CREATE TABLESPACE elsewhere LOCATION ''});
sql('ALTER DATABASE two RENAME TO three; ALTER DATABASE three SET TABLESPACE elsewhere');
becomes_resident($node, 'small', 'also once it is renamed and moved', 'three');
sql('DROP DATABASE one; DROP DATABASE three;' . pages_sql('u', 212));
ok($node->poll_query_until('postgres', q{SELECT buffers.keep('u') = 212}),
	'dropped databases give back their shares');
sql('DROP TABLE u');
unlike(slurp_file($node->logfile, $log_offset), qr/FATAL: .*(database|loader)/, 'no loader has failed on them');

# Loaders come and go while the table is locked, and none waits for it.
my ($first, $second) = map { session($node) } 1 .. 2;
sql(pages_sql('cold', 20) . pages_sql('probe', 10) . 'VACUUM FULL cold; VACUUM FULL probe');
$first->run(q{BEGIN; LOCK cold});
sql(q{INSERT INTO buffers.keep_list VALUES ('public', 'cold'), ('public', 'probe')});
becomes_resident($node, 'cold(0/20) probe t', 'neither a loader nor the view waits for a lock');
$first->run('COMMIT');
becomes_resident($node, 'cold probe t', 'the table is loaded once it is free');

is( sql(q{
		DO $$ BEGIN
			FOR i IN 1 .. 150 LOOP
				LOCK t NOWAIT;
				COMMIT;
				PERFORM pg_sleep(0.01);
			END LOOP;
		END $$;
		SELECT sum(pinning_backends) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('t')}),
	0,
	'a resident table is neither locked nor pinned');
sql('DELETE FROM t WHERE id > 100; VACUUM (FREEZE) t');
eventually($node, q{VACUUM t; SELECT pages, resident_pages FROM buffers.kept WHERE relation = 't'::regclass},
	'100|100', 'VACUUM truncates it');

# The build has written its file, outside shared_buffers, and waits for an older snapshot.
# The probe's new file comes after the index's, so a loader that has read it has passed that.
sql(q{INSERT INTO buffers.keep_list VALUES ('public', 'building')});
$first->run('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$second->start('CREATE INDEX CONCURRENTLY building ON t (id, md5(id::text)) WITH (fillfactor = 10)');
ok( $node->poll_query_until('postgres',
		q{SELECT phase = 'waiting for old snapshots' FROM pg_stat_progress_create_index}),
	'an index is being built');
sql('VACUUM FULL probe');
eventually($node, q{SELECT resident_pages FROM buffers.kept WHERE relation = 'probe'::regclass},
	10, 'a loader has been there since');
is(sql(q{SELECT resident_pages < pages FROM buffers.kept WHERE relation = 'building'::regclass}),
	't', 'and has not read the index');
$first->run('COMMIT');
$second->finish;
becomes_resident($node, 'building cold probe t', 'which is loaded once it is valid');
$_->quit for $first, $second;

# A damaged page costs only the rest of its own relation.
my $path = $node->data_dir . '/' . sql(q{SELECT pg_relation_filepath('t')});
$node->stop;
open my $file, '+<:raw', $path or die "$path: $!";
seek $file, 40 * 8192, 0;
print $file 'x' x 8192;
close $file;
configure($node, zero_damaged_pages => 'on');
$node->start;
becomes_resident($node, 'building cold probe t(40/100)', 'a damaged page is not zeroed, nor in the way');
is(sql(q{SELECT xact_commit FROM pg_stat_database WHERE datname = 'template0'}),
	0, 'no loader has been to template0');
like(slurp_file($node->logfile), qr/ERROR:  invalid page in block 40/, 'and is reported');

done_testing();
