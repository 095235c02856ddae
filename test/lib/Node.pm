# A PostgreSQL::Test::Cluster that sends a lone statement straight to the server's socket, since
# starting psql takes longer than most statements.  Each call still has a backend of its own.
package Node;

use strict;
use warnings;

use parent 'PostgreSQL::Test::Cluster';

use Carp;
use IO::Socket::UNIX;
use Time::HiRes qw(sleep time);

sub needs_psql
{
	my ($sql) = @_;

	return !defined $sql || $sql =~ /;\s*\S|\\|\bCOPY\b/i;
}

# The type and the body of the server's next message, or nothing once the backend has exited.
sub receive
{
	my ($socket) = @_;

	return unless read($socket, my $header, 5);
	my ($type, $length) = unpack 'a N', $header;

	read $socket, my $body, $length - 4;
	return ($type, $body);
}

# A DataRow message as psql --no-align prints it.  The length of a NULL is -1.
sub row_text
{
	my ($body) = @_;
	my ($columns, $at, @fields) = (unpack('n', $body), 2);

	for (1 .. $columns)
	{
		my $length = unpack "x$at l>", $body;

		push @fields, $length > 0 ? substr($body, $at + 4, $length) : '';
		$at += 4 + length $fields[-1];
	}
	return $columns ? join('|', @fields) . "\n" : '';
}

# Returns only when the backend has exited, and so has reported its counts.
sub safe_psql
{
	my ($self, $database, $sql, %options) = @_;

	return $self->SUPER::safe_psql($database, $sql, %options) if %options || needs_psql($sql);

	my $socket = IO::Socket::UNIX->new($self->host . '/.s.PGSQL.' . $self->port)
	  or croak 'could not connect to ' . $self->name . ": $!";
	my $startup = pack 'N (Z*)*', 3 << 16,
	  user => $ENV{PGUSER}, database => $database, application_name => $ENV{PGAPPNAME} // '',
	  options => $ENV{PGOPTIONS} // '', '';
	my ($output, $ready) = ('', 0);

	print $socket pack('N a* a N Z* a N', 4 + length $startup, $startup, 'Q', 5 + length $sql, $sql, 'X', 4);
	while (my ($type, $body) = receive($socket))
	{
		my %field = $type =~ /[EN]/ ? $body =~ /(.)([^\0]*)\0/g : ();

		croak "$field{S}:  $field{M}\nwhile running: $sql" if $type eq 'E';
		print "$field{S}:  $field{M}\n" if $type eq 'N';
		$output .= row_text($body) if $type eq 'D';
		$ready++ if $type eq 'Z';
	}
	croak "the connection was lost while running: $sql" if $ready < 2;
	chomp $output;
	return $output;
}

sub poll_query_until
{
	my ($self, $database, $sql, $expected) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	return $self->SUPER::poll_query_until($database, $sql, $expected) if needs_psql($sql);
	while (time < $deadline)
	{
		my $output = eval { $self->safe_psql($database, $sql) };

		return 1 if defined $output && $output eq ($expected // 't');
		sleep 0.05;
	}
	carp "timed out waiting for: $sql\n$@";
	return 0;
}

1;
