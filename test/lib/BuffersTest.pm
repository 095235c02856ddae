# Nodes with buffers preloaded, for the tests that scripts/test runs.
package BuffersTest;

use strict;
use warnings;

use Exporter 'import';
use Node;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(init_node start_node start_standby configure restart_with create_all_pages stat_of pool_is_sound);

$ENV{PGUSER} = 'postgres';

my %defaults = (
	shared_preload_libraries => 'buffers',
	'buffers.size' => '16MB',
	'buffers.track_gains' => 'off',    # or a random share of executions would not be served
	shared_buffers => '16MB',
	max_connections => 40,
	wal_level => 'replica',
	wal_keep_size => '64MB',    # the template's segments are small, and standbys have no slots
	autovacuum => 'off',
	fsync => 'off',
	restart_after_crash => 'off',
	statement_timeout => "${PostgreSQL::Test::Utils::timeout_default}s",    # a loop that never ends fails
	wal_retrieve_retry_interval => '100ms',
	log_line_prefix => '%m [%p] %q%a ',
	listen_addresses => '');

# Under scripts/test --slow-reads, these override a test's own settings.
my %slow_reads =
  $ENV{PG_TEST_SLOW_READS} ? ('buffers.test_slow_reads' => 'on', shared_buffers => $ENV{PG_TEST_SLOW_READS}) : ();

# configure($node, %settings): appends to postgresql.conf, for the next start or reload.
# Values are quoted here; an undefined one is left out.
sub configure
{
	my ($node, %settings) = @_;

	$node->append_conf('postgresql.conf',
		join "\n",
		map { "$_ = '" . ($settings{$_} =~ s/(['\\])/$1$1/gr) . "'" }
		grep { defined $settings{$_} } sort keys %settings);
	return;
}

# init_node($name, %settings): a configured node that is not started yet.  Two keys are not
# settings: initdb => [options], and install_path => the prefix of another server.
sub init_node
{
	my ($name, %settings) = @_;
	my $initdb = delete $settings{initdb};
	my $install_path = delete $settings{install_path};
	my $node = Node->new($name, install_path => $install_path);

	mkdir $node->backup_dir;
	mkdir $node->archive_dir;
	if ($initdb || $install_path)
	{
		system_or_bail($node->installed_command('initdb'),
			'--pgdata', $node->data_dir,
			qw(--username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync),
			@{ $initdb // [] });
	}
	else
	{
		system_or_bail('cp', '-a', $ENV{BUFFERS_TEMPLATE}, $node->data_dir);
	}
	configure(
		$node, %defaults,
		port => $node->port,
		unix_socket_directories => $node->host,
		%settings, %slow_reads);
	return $node;
}

# start_node($name, %settings): the same, started, with the extension in database postgres.
sub start_node
{
	my $node = init_node(@_);

	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION buffers');
	return $node;
}

# start_standby($primary, $name, %settings): a streaming hot standby, which has the
# primary's settings unless overridden.
sub start_standby
{
	my ($primary, $name, %settings) = @_;
	my $standby = Node->new($name);

	$primary->backup($name);
	$standby->init_from_backup($primary, $name, has_streaming => 1);
	configure($standby, %settings);
	$standby->start;
	return $standby;
}

# create_all_pages($node): creates the view all_pages in database postgres.  It is like
# buffers.pages, but also has the copies that no scan can use, such as those of a dropped table.
sub create_all_pages
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', q{
		CREATE FUNCTION all_pages()
		RETURNS TABLE (frame int, database oid, tablespace oid, relfilenode oid, block bigint)
		AS 'buffers', 'buffers_test_frames' LANGUAGE c;
		CREATE VIEW all_pages AS
		SELECT *, pg_filenode_relation(tablespace, relfilenode) AS relation FROM all_pages()});
	return;
}

# stat_of($node, $column): one column of buffers.stats.
sub stat_of
{
	my ($node, $column) = @_;

	return $node->safe_psql('postgres', qq{SELECT "$column" FROM buffers.stats});
}

# pool_is_sound($node[, $test_name]): one test, that buffers.verify() finds nothing.
sub pool_is_sound
{
	my ($node, $test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	diag($node->name . ' has read ' . stat_of($node, 'advised') . ' pages ahead') if %slow_reads;
	return is($node->safe_psql('postgres', 'SELECT * FROM buffers.verify()'),
		'', $test_name // 'the pool of ' . $node->name . ' is sound');
}

# Restarts the node with one of the libraries under test/ in LD_PRELOAD.
sub restart_with
{
	my ($node, $library) = @_;
	my $folder = $node->safe_psql('postgres', "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'");

	$node->stop;
	local $ENV{LD_PRELOAD} = join ' ', $ENV{LD_PRELOAD} // (), "$folder/$library.so";
	$node->start;
	return;
}

1;
