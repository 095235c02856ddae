# Dropping the extension and removing the library lose nothing.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');

sub objects_in_schema
{
	return $node->safe_psql(
		'postgres', q{
		SELECT count(*) FROM pg_depend JOIN pg_namespace n ON refobjid = n.oid
		WHERE refclassid = 'pg_namespace'::regclass AND nspname = 'buffers'});
}

load_items($node);
join_is_served($node, 'at first');
$node->safe_psql('postgres', q{SELECT buffers.keep('item')});
cmp_ok(objects_in_schema(), '>', 0, 'the extension has objects');

$node->safe_psql('postgres', 'DROP EXTENSION buffers');
is(objects_in_schema(), 0, 'DROP EXTENSION leaves none');
is(join_total($node), $ITEMS_TOTAL, 'the join is right without the extension');
$node->safe_psql('postgres', 'CREATE EXTENSION buffers');
join_is_served($node, 'after creating the extension again');

# Leave WAL that was written with the library for a server without it to replay.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE doomed AS SELECT * FROM item;
	UPDATE item SET price = price * 2;
	DROP TABLE doomed});
$node->stop('immediate');
configure($node, shared_preload_libraries => '');
$node->start;
is(join_total($node), 2 * $ITEMS_TOTAL, 'a server without the library recovers every change');

my (undef, undef, $error) = $node->psql('postgres', 'SELECT * FROM buffers.stats');
like($error, qr/shared_preload_libraries/, 'the views say what is missing');
$node->safe_psql('postgres', 'UPDATE item SET price = price / 2; VACUUM item; CHECKPOINT');
$node->safe_psql('postgres', 'DROP EXTENSION buffers');
is(objects_in_schema(), 0, 'DROP EXTENSION works without the library');

configure($node, shared_preload_libraries => 'buffers');
$node->restart;
$node->safe_psql('postgres', 'CREATE EXTENSION buffers');
join_is_served($node, 'once the library is back');
pool_is_sound($node);

done_testing();
