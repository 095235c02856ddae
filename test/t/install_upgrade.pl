# pg_upgrade from the server at $BUFFERS_OLD_SERVER, or else from this same version.
use strict;
use warnings;

use BuffersTest;
use InstallTest;
use KeepTest;
use PostgreSQL::Test::Utils;
use Test::More;

my %options = (initdb => ['--data-checksums']);
my $old = start_node('old', %options, install_path => $ENV{BUFFERS_OLD_SERVER});
my $new = init_node('new', %options);
my $step = 'from ' . $old->pg_version->major . ' to ' . $new->pg_version->major;

load_items($old);
$old->safe_psql('postgres', 'CREATE VIEW served AS SELECT lookups FROM buffers.stats');
$old->safe_psql('postgres', q{SELECT buffers.keep('item'), buffers.keep('item_pkey')});
$old->safe_psql('postgres', 'CREATE DATABASE behind');
$old->safe_psql('behind', release_sql('1.1') . pages_sql('t', 10) . q{INSERT INTO buffers.keep_list VALUES ('public', 't')});
join_is_served($old, 'before the upgrade');

# Debian's 15.20 gives every column an option, pg_attver, that 18 refuses to restore.  It does
# so without buffers too.  Neither this test nor the extension sets any column option.
$old->safe_psql($_,
	q{UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ '^.pg_attver=\d+.$'})
  for qw(postgres behind);
$old->stop;

# pg_upgrade writes to its working directory.
command_ok(
	[
		'env', '--chdir=' . $new->basedir,
		'pg_upgrade', '--no-sync',
		'--old-bindir=' . $old->config_data('--bindir'),
		'--new-bindir=' . $new->config_data('--bindir'),
		'--old-datadir=' . $old->data_dir,
		'--new-datadir=' . $new->data_dir,
		'--socketdir=' . $new->host,
		'--old-port=' . $old->port,
		'--new-port=' . $new->port
	],
	"pg_upgrade $step");
diag(substr slurp_file($_), -1500) for glob $new->data_dir . '/pg_upgrade_output.d/*/log/*.log';

$new->start;
becomes_resident($new, 'item item_pkey', 'kept relations are loaded after the upgrade');
$new->safe_psql('postgres', 'ALTER INDEX item_pkey RENAME TO item_key');
becomes_resident($new, 'item item_key', 'and their list is still maintained');
is(listed($new, 'behind'), 'public.t', 'the list of 1.1 is carried over');
$new->safe_psql('behind', 'ALTER EXTENSION buffers UPDATE; VACUUM FULL t');
becomes_resident($new, 't', 'and is obeyed after the update', 'behind');
$new->safe_psql('postgres', 'ANALYZE item');
join_is_served($new, "after the upgrade $step");
is($new->safe_psql('postgres', 'SELECT lookups > 0 FROM served'),
	't', 'a view on the extension survives');
$new->safe_psql('postgres', 'UPDATE item SET price = price * 2');
join_is_served($new, 'after updating upgraded pages', 2 * $ITEMS_TOTAL);
pool_is_sound($new);

done_testing();
