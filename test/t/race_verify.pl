# The other tests trust buffers.verify().  This shows that it reports each kind of damage.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('verify', 'buffers.size' => '1MB');
my $main = session($node);

create_marked($main, 'victim', 32);
$main->must(
	q{CREATE FUNCTION damage(kind text, frame int) RETURNS void
	  AS 'buffers', 'buffers_test_damage' LANGUAGE c STRICT;
	  CREATE FUNCTION repair() RETURNS void AS 'buffers', 'buffers_test_repair' LANGUAGE c;
	  VACUUM victim;
	  SELECT buffers.prewarm('victim')});

# Blocks 0 and 16 make up one group of the relation index.
my ($head, $member) = map { $main->must("SELECT frame FROM buffers.pages WHERE block = $_") } 0, 16;
my $free = $main->must('SELECT frames FROM buffers.summary');

for (
	[ 'free flag', $free, "frame $free is neither free nor mapped" ],
	[ 'mapped flag', $free, "frame $free is in two stages" ],
	[ 'pin count', $free, "frame $free is free but has pins" ],
	[ 'mapped and retired flags', $member, "frame $member is valid but not mapped" ],
	[ 'valid flag', $member, "frame $member is mapped, but neither valid nor being loaded" ],
	[ 'I/O flag', $member, "frame $member has I/O in progress but no pin" ],
	[ 'dirty flag', $member, "frame $member is dirty but not writable" ],
	[ 'writable flag', $member, "frame $member is in the wrong share" ],
	[ 'usage count', $member, "frame $member has too high a usage count" ],
	[ 'LSN', $member, "frame $member holds a copy whose LSN has changed" ],
	[ 'unmap', $member, "frame $member is not the frame that the mapping gives" ],
	[ 'block', $member, "frame $member does not belong in mapping bucket" ],
	[ 'chain', $member, 'the chain of mapping bucket \d+ does not end' ],
	[ 'unindex', $member, "frame $member is missing from the relation index" ],
	[ 'block', $member, "frame $member does not belong in the group of frame $head" ],
	[ 'back link', $member, "the frame after frame $head does not link back" ],
	[ 'back link', $head, "the group of frame $head has 2 frames but counts 3" ],
	[ 'group chain', $head, 'the chain of index bucket \d+ does not end' ],
	[ 'second head', $head, "frame $member heads a second group" ],
	[ 'chain', $free, 'the free list is broken' ],
	[ 'share', $free, 'writable pages exceed their share' ],
	[ 'seat list', $free, 'seat \d+ is missing from the list' ],
	[ 'slot', $member, "frame $member is pinned by a backend that has exited" ])
{
	my ($kind, $frame, $report) = @$_;

	$main->must("SELECT damage('$kind', $frame)");
	like($main->must('SELECT * FROM buffers.verify()'), qr/^$report/m, "$kind: $report");
	$main->must('SELECT repair()');
}
pool_is_sound($node, 'the repaired pool is sound');

done_testing;
