# A connection that stays open while a test goes on.
#
# Statements are sent without waiting.  Meanwhile the test can hold the backend at the stop points
# of a test build.  See docs/testing.md.
package Session;

use strict;
use warnings;

use Carp;
use File::Glob qw(bsd_glob);
use PostgreSQL::Test::Utils;
use Psql;
use Time::HiRes qw(sleep time);

# Session->new($node[, $database]).  $session->{pid} is the backend's process ID.
sub new
{
	my ($class, $node, $database) = @_;
	my $self = bless { node => $node, psql => Psql->new($node, $database // 'postgres') }, $class;

	$self->{pid} = $self->run('SELECT pg_backend_pid()');
	return $self;
}

# $session->quit: disconnects.
sub quit
{
	my ($self) = @_;

	return $self->{psql}->quit;
}

# $session->abandon: ends psql, for when its backend has gone or does not answer.
sub abandon
{
	my ($self) = @_;

	$self->{psql}->abandon;
	return;
}

# $session->start($sql): sends it, and does not wait.
sub start
{
	my ($self, $sql) = @_;

	print "[@{[ $self->{pid} // 'new' ]}] $sql\n";
	$self->{psql}->start("$sql\n;\n");
	return $self;
}

# $session->is_done: whether what was started has ended.
sub is_done
{
	my ($self) = @_;

	return $self->{psql}->is_done;
}

# $session->await($what, $condition): waits for something that must happen before the
# statement ends.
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

# $session->stop_worker($sql, $point): the same, for the statement's one parallel worker.
sub stop_worker
{
	my ($self, @arguments) = @_;
	my $leader = $self->{pid};
	local $self->{pid} = '*';

	$self->stop(@arguments);
	croak 'the statement has no worker' if $self->{stopped} =~ /stopped\.$leader\./;
	return $self;
}

# $session->advance: lets it go on, as far as its next point if it has one.
sub advance
{
	my ($self) = @_;
	my $point = shift @{ $self->{points} };

	unlink delete $self->{stopped} if $self->{stopped};
	return $self unless $point;

	my $file = $self->{node}->data_dir . "/stopped.$self->{pid}.$point";

	return $self->await("reaching $point", sub { ($self->{stopped}) = grep { -e } bsd_glob($file); $self->{stopped} });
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

# $session->collect: lets the statement end, and returns its output and its messages.
sub collect
{
	my ($self) = @_;

	$self->advance while $self->{stopped};
	return $self->{psql}->collect;
}

# $session->finish: the same as one text.
sub finish
{
	my ($self) = @_;

	return join('', $self->collect) =~ s/\n\z//r;
}

# $session->run($sql): its output, and then its messages.
sub run
{
	my ($self, $sql) = @_;

	return $self->start($sql)->finish;
}

# $session->must($sql): the same; dies on an error.
sub must
{
	my ($self, $sql) = @_;
	my $output = $self->run($sql);

	croak $output if $output =~ /ERROR: /;
	return $output;
}

# $session->attempt($sql): its output, and apart from that its messages, less their places in
# the script and in the C source.
sub attempt
{
	my ($self, $sql) = @_;
	my ($output, $messages) = map { s/\n\z//r } $self->start($sql)->collect;

	return ($output, $messages =~ s/^psql:.*?:\d+: |^LOCATION: .*\n?//gmr);
}

# $session->sql($sql): its output; dies on any message.
sub sql
{
	my ($self, $sql) = @_;
	my ($output, $messages) = $self->attempt($sql);

	croak "$sql\nfailed: $messages" if $messages ne '';
	return $output;
}

1;
