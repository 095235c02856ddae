# A cancel, a checkpoint and a crash at each step of VACUUM's truncation, with checksums on.
use strict;
use warnings;

use BuffersTest;
use DropTest;
use RaceTest;
use Test::More;
use Time::HiRes qw(sleep);
use TruncateTest;

my $primary = start_truncate_node('primary', wal_keep_size => '256MB', log_checkpoints => 'on');
my $standby = start_standby($primary, 'standby');

my @before_record = qw(census locked page prepared);
my @critical = qw(logged cut);
my @steps = (@before_record, @critical, 'unlocked');

sub run
{
	return $primary->safe_psql('postgres', @_);
}

# Each step has a table of its name, whose deleted rows are on disk and still live there.
sub make_tables
{
	run(join '', map { "DROP TABLE IF EXISTS $_; CALL sparse('$_', 30, 30); VACUUM $_;" } @steps);
	run(join '', 'CHECKPOINT;', map { "DELETE FROM $_ WHERE id > 10;" } @steps);
	return;
}

# Returns the session, which stands at the step.
sub vacuum_until
{
	my ($step) = @_;

	return session($primary)->stop("VACUUM $step", $step eq 'page' ? 'truncate-page:5' : "truncate-$step");
}

sub crash
{
	my @sessions = @_;

	$primary->stop('immediate');
	$_->abandon for @sessions;
	$primary->start;
	return;
}

# The tables of the steps in @cut must be short, and all must be sound, also once refilled.
sub survives
{
	my ($name, @cut) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my %cut = map { $_ => 1 } @cut;
	my $state = join ' UNION ALL ',
	  map { "SELECT '$_', count(filler), pg_relation_size('$_') / 8192 FROM $_" } @steps;

	await_replay($primary, $standby);
	is( $_->safe_psql('postgres', $state),
		join("\n", map { "$_|10|" . ($cut{$_} ? 10 : 30) } @steps),
		"$name: rows and sizes on the " . $_->name) for $primary, $standby;
	is(damage_in($_, @steps), '', "$name: no damage on the " . $_->name)
	  for $primary, $standby;

	run(join '', map { "INSERT INTO $_ SELECT generate_series(11, 40);" } @steps);
	await_replay($primary, $standby);
	is(damage_in($_, @steps), '', "$name: none after refilling on the " . $_->name)
	  for $primary, $standby;
	return;
}

make_tables();
my @sessions = map { vacuum_until($_) } @steps;
run("SELECT pg_cancel_backend($_->{pid})") for @sessions;
like($sessions[$_]->finish, qr/canceling statement/, "a cancel at step $steps[$_] is heard")
  for 0 .. $#steps;
survives('a cancel', 'prepared', @critical, 'unlocked');

make_tables();
crash(map { vacuum_until($_) } @steps);
survives('a crash', @critical, 'unlocked');

make_tables();
@sessions = map { vacuum_until($_) } @before_record, 'unlocked';
run('CHECKPOINT');
crash(@sessions);
survives('a checkpoint, and a crash on the spot', 'unlocked');

make_tables();
@sessions = map { vacuum_until($_) } @before_record, 'unlocked';
run('CHECKPOINT');
$_->finish for @sessions;
my $checkpointer = session($primary);
for my $step (@critical)
{
	my $vacuum = vacuum_until($step);
	my $offset = -s $primary->logfile;

	$checkpointer->start('CHECKPOINT');
	$primary->wait_for_log(qr/checkpoint starting/, $offset);
	sleep 0.3;    # nothing shows that it waits, before version 17
	ok(!$checkpointer->is_done, "a checkpoint waits at step $step");
	is($vacuum->finish . $checkpointer->finish, '', 'and then completes');
}
crash($checkpointer);
survives('a checkpoint, and a crash afterwards', @steps);

pool_is_sound($_) for $primary, $standby;
done_testing();
