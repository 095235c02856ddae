# A publication of all tables does not include the list of kept relations.
use strict;
use warnings;

use BuffersTest;
use KeepTest;
use Test::More;

my $publisher = start_node('publisher', wal_level => 'logical');
my $subscriber = init_node('subscriber');
$subscriber->start;

$_->safe_psql('postgres', 'CREATE TABLE t (id int PRIMARY KEY)') for $publisher, $subscriber;
$publisher->safe_psql('postgres',
	q{SELECT buffers.keep('t_pkey'); CREATE PUBLICATION everything FOR ALL TABLES});
my $connection = $publisher->connstr('postgres') =~ s/'/''/gr;
$subscriber->safe_psql('postgres',
	"CREATE SUBSCRIPTION everything CONNECTION '$connection user=postgres' PUBLICATION everything");

$publisher->safe_psql('postgres', q{SELECT buffers.keep('t'); INSERT INTO t VALUES (1)});
eventually($subscriber, 'SELECT count(*) FROM t', 1, 'a subscriber needs no extension');

$subscriber->safe_psql('postgres', q{CREATE EXTENSION buffers; SELECT buffers.keep('t')});
$publisher->safe_psql(
	'postgres', q{
	SELECT buffers.release('t'), buffers.keep('t'), buffers.release('t');
	INSERT INTO t VALUES (2)});
eventually($subscriber, 'SELECT count(*) FROM t', 2, 'and may have it');
is(listed($publisher) . '|' . listed($subscriber), 'public.t_pkey|public.t', 'with a list of its own');
$subscriber->stop;

done_testing();
