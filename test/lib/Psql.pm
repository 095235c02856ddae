# A running psql, on plain pipes: IPC::Run takes longer over a statement than the server does.
#
# Input is followed by a marker on both of psql's outputs, and is done when both have come.
package Psql;

use strict;
use warnings;

use Carp;
use IO::Handle;
use POSIX ();
use PostgreSQL::Test::Utils;
use Time::HiRes qw(time);

my $marker = "(done)\n";
my @outputs = qw(stdout stderr);

# Psql->new($node, $database)
sub new
{
	my ($class, $node, $database) = @_;
	my (%ours, %its);

	pipe $its{stdin}, $ours{stdin} or croak "pipe: $!";
	pipe $ours{$_}, $its{$_} or croak "pipe: $!" for @outputs;

	my $pid = fork // croak "fork: $!";

	if ($pid == 0)
	{
		my $descriptor = 0;

		POSIX::dup2(fileno $its{$_}, $descriptor++) for 'stdin', @outputs;
		exec($node->installed_command('psql'), '-XAtq', '-d', $node->connstr($database), '-f', '-')
		  or POSIX::_exit(127);
	}
	$_->blocking(0) for values %ours;
	return bless { pid => $pid, pipes => \%ours, map { $_ => '' } 'stdin', @outputs }, $class;
}

# Moves what is ready in each direction, after waiting for up to $seconds for something to be.
sub pump
{
	my ($self, $seconds) = @_;
	my $pipes = $self->{pipes};
	my ($readable, $writable) = ('', '');

	vec($readable, fileno $pipes->{$_}, 1) = 1 for grep { $pipes->{$_} } @outputs;
	croak "psql has ended: $self->{stderr}" if $readable eq '';
	vec($writable, fileno $pipes->{stdin}, 1) = 1 if length $self->{stdin};
	select $readable, $writable, undef, $seconds;

	substr($self->{stdin}, 0, syswrite($pipes->{stdin}, $self->{stdin}) // 0, '') if length $self->{stdin};
	for my $output (grep { $pipes->{$_} } @outputs)
	{
		my $bytes = sysread $pipes->{$output}, $self->{$output}, 65536, length $self->{$output};

		delete $pipes->{$output} if defined $bytes && $bytes == 0;
	}
	return;
}

sub wait_until
{
	my ($self, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak "psql has timed out: $self->{stderr}" if time > $deadline;
		$self->pump(1);
	}
	return;
}

sub has_markers
{
	my ($self) = @_;

	return 2 == grep { rindex($_, $marker) >= 0 } @$self{@outputs};
}

# $psql->start($input): sends whole lines, and does not wait for their results.
sub start
{
	my ($self, $input) = @_;

	$self->{stdin} .= "$input\\echo $marker\\warn $marker";
	$self->wait_until(sub { $self->{stdin} eq '' });
	return $self;
}

sub is_done
{
	my ($self) = @_;

	$self->pump(0);
	return $self->has_markers;
}

# $psql->collect: waits until it is done, and returns its output and its messages.
sub collect
{
	my ($self) = @_;

	$self->wait_until(sub { $self->has_markers });

	my @streams = map { s/\Q$marker\E//gr } @$self{@outputs};

	@$self{@outputs} = ('', '');
	return @streams;
}

# $psql->quit: lets it finish its input, and returns whether it ended well.
sub quit
{
	my ($self) = @_;
	local $?;

	delete $self->{pipes}{stdin};
	$self->wait_until(sub { !%{ $self->{pipes} } });
	waitpid $self->{pid}, 0;
	return $? == 0;
}

# $psql->abandon: ends it at once.
sub abandon
{
	my ($self) = @_;

	kill 'KILL', $self->{pid} if %{ $self->{pipes} };
	$self->quit;
	return;
}

1;
