# Sessions that can be held at the stop points of a test build.  See docs/testing.md.
package RaceTest;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Time::HiRes qw(sleep time);

our @EXPORT = qw(session counted create_marked read_mark pin_all_but);

# session($node): a connection whose results come back as text, errors included.
sub session
{
	my ($node) = @_;
	my $self = bless {
		node => $node,
		psql => $node->background_psql('postgres', on_error_stop => 0)
	};

	$self->{pid} = $self->run('SELECT pg_backend_pid()');
	return $self;
}

# $session->start($sql): sends it, and does not wait.
sub start
{
	my ($self, $sql) = @_;
	my $psql = $self->{psql};

	$psql->{stdin} .= "$sql;\n\\echo (done)\n\\warn (done)\n";
	$psql->{run}->pump_nb while length $psql->{stdin};
	return $self;
}

sub is_done
{
	my ($self) = @_;
	my $psql = $self->{psql};

	$psql->{run}->pump_nb;
	return $psql->{stdout} =~ /\(done\)\n/ && $psql->{stderr} =~ /\(done\)\n/;
}

# Waits for something that must happen before the statement ends.
sub await
{
	my ($self, $what, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak "timed out before $what" if time > $deadline;
		croak "the statement ended before $what: " . $self->finish
		  if $self->is_done && !$condition->();
		sleep 0.001;
	}
	return $self;
}

# $session->stop($sql, @points): starts it, and returns once it stands at the first point.
sub stop
{
	my ($self, $sql, @points) = @_;

	$self->{points} = [ map { s/:\d+$//r } @points ];
	$self->run("SET buffers.stop_at = '@points'");
	return $self->start($sql)->advance;
}

# $session->advance: lets it go on, as far as its next point if it has one.
sub advance
{
	my ($self) = @_;
	my $point = shift @{ $self->{points} };

	unlink delete $self->{stopped} if $self->{stopped};
	return $self unless $point;
	$self->{stopped} = $self->{node}->data_dir . "/stopped.$self->{pid}.$point";
	return $self->await("reaching $point", sub { -e $self->{stopped} });
}

# $session->sleeps([$type]): returns once it waits under that type of event; by default, for
# another backend's read or write of a page.
sub sleeps
{
	my ($self, $type) = @_;
	my $query = "SELECT wait_event_type FROM pg_stat_activity WHERE pid = $self->{pid}";

	return $self->await('going to sleep',
		sub { $self->{node}->safe_psql('postgres', $query) eq ($type // 'Extension') });
}

# $session->finish: lets the statement end, and returns its output.
sub finish
{
	my ($self) = @_;
	my $psql = $self->{psql};

	$self->advance while $self->{stopped};
	$psql->{run}->pump until $self->is_done;

	my $output = "$psql->{stdout}$psql->{stderr}" =~ s/\(done\)\n//gr;
	$psql->{stdout} = $psql->{stderr} = '';
	chomp $output;
	return $output;
}

# $session->run($sql): its output.
sub run
{
	my ($self, $sql) = @_;

	return $self->start($sql)->finish;
}

# $session->must($sql): its output; dies on an error.
sub must
{
	my ($self, $sql) = @_;
	my $output = $self->run($sql);

	croak $output if $output =~ /ERROR: /;
	return $output;
}

sub sql { return must(@_); }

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
