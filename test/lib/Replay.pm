# Waits for a standby through open sessions, which is much faster than starting psql.
package Replay;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Utils;
use Time::HiRes qw(sleep);

our @EXPORT = qw(await_replay);

# await_replay($writer, $reader): returns once the reader's standby has all that the writer did.
# Both are sessions with a method sql().
sub await_replay
{
	my ($writer, $reader) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	# A commit that writes WAL also flushes what VACUUM wrote.
	my $lsn = $writer->sql(
		"SELECT pg_logical_emit_message(true, 'test', '') \\gset\nSELECT pg_current_wal_flush_lsn()");

	until ($reader->sql("SELECT pg_last_wal_replay_lsn() >= '$lsn'") eq 't')
	{
		croak "timed out before the replay of $lsn" if time > $deadline;
		sleep 0.002;
	}
	return;
}

1;
