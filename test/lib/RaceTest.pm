# Sessions, and tables whose pages can be told apart, for the tests of the pool.
package RaceTest;

use strict;
use warnings;

use Exporter 'import';
use Session;

our @EXPORT = qw(session counted create_marked read_mark pin_all_but);

# session($node[, $database]): a new Session.
sub session { return Session->new(@_); }

# counted($session, @columns): these columns of buffers.stats, as "1|0".
sub counted
{
	my ($session, @columns) = @_;

	return $session->must('SELECT ' . join(', ', @columns) . ' FROM buffers.stats');
}

# create_marked($session, $table, $pages): each page has one row, marked "<$table $block>".
sub create_marked
{
	my ($session, $table, $pages) = @_;

	$session->must(
		qq{CREATE TABLE $table (mark text, filler char(900)) WITH (fillfactor = 10);
		   INSERT INTO $table SELECT '<$table ' || n || '>', ''
		   FROM generate_series(0, $pages - 1) AS n});
	return;
}

# read_mark($table, $block): a query for the newest mark in the pool's copy of that page.
sub read_mark
{
	my ($table, $block) = @_;

	return qq{SELECT substring(encode(buffers.read('$table', $block), 'escape')
							   FROM '<[a-z]+ [0-9]+>')};
}

# pin_all_but($session, $spare): pins the empty pool's other frames until the session ends,
# so that a test knows which frames a load can take.
sub pin_all_but
{
	my ($session, $spare) = @_;
	my $pages = $session->must("SELECT frames - $spare FROM buffers.summary");

	create_marked($session, 'ballast', $pages);
	$session->must("SELECT count(buffers.pin('ballast', n)) FROM generate_series(0, $pages - 1) AS n");
	return $pages;
}

1;
