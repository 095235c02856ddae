# The SQL of earlier releases, and one table and one join to show that an installation works.
package InstallTest;

use strict;
use warnings;

use BuffersTest;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw($ITEMS_TOTAL release_sql load_items join_total join_is_served);

our $ITEMS_TOTAL = 10_010_000;

# release_sql($version): SQL that creates the extension as release 1.0 or 1.1 did.  A test build
# installs the script of 1.0 under another name.
sub release_sql
{
	my ($version) = @_;

	return q{
		CREATE EXTENSION buffers VERSION old;
		UPDATE pg_extension SET extversion = '1.0' WHERE extname = 'buffers';}
	  . ($version eq '1.0' ? '' : "ALTER EXTENSION buffers UPDATE TO '$version';");
}

sub load_items
{
	my ($node) = @_;

	$node->safe_psql('postgres', slurp_file('test/lib/items.sql'));
	return;
}

sub join_total
{
	my ($node) = @_;

	return $node->safe_psql('postgres', slurp_file('test/lib/join.sql'));
}

# join_is_served($node, $when[, $total]): two tests, of the answer and of who gave it.
sub join_is_served
{
	my ($node, $when, $total) = @_;
	my $before = stat_of($node, 'lookups');
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is(join_total($node), $total // $ITEMS_TOTAL, "the join is right $when");
	cmp_ok(stat_of($node, 'lookups') - $before, '>', 5000, "the pool serves it $when");
	return;
}

1;
