# Kept relations in several databases, and what the workers must not stand in the way of.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

# 2,048 buffers, of which 512 may be kept.
my $node = start_node('main', allow_in_place_tablespaces => 'on');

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

sql('CREATE DATABASE two TEMPLATE one STRATEGY file_copy');
becomes_resident($node, 'small', 'a copy of a database keeps the same relations', 'two');
sql(q{CREATE TABLESPACE elsewhere LOCATION ''});
sql('ALTER DATABASE two RENAME TO three; ALTER DATABASE three SET TABLESPACE elsewhere');
becomes_resident($node, 'small', 'also once it is renamed and moved', 'three');
sql('DROP DATABASE one; DROP DATABASE three;' . pages_sql('u', 212));
ok($node->poll_query_until('postgres', q{SELECT buffers.keep('u') = 212}),
	'dropped databases give back their shares');
sql('DROP TABLE u');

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
$_->{psql}->quit for $first, $second;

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
like(slurp_file($node->logfile), qr/ERROR:  invalid page in block 40/, 'and is reported');

done_testing();
