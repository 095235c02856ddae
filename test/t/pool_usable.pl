# The SQL functions present only the copies that a scan can use, and prewarm() spares hot pages.
use strict;
use warnings;

use BuffersTest;
use RaceTest;
use Test::More;

my $node = start_node('main', 'buffers.size' => 0, shared_buffers => '4MB');
my $main = session($node);

is($main->must(q{SELECT current_setting('buffers.size'), frames FROM buffers.summary}),
	'1MB|128', 'a size of 0 takes the least that works');
$main->must('CREATE EXTENSION pageinspect; CREATE EXTENSION pg_buffercache');
create_marked($main, 'item', 4);
create_marked($main, 'hot', 40);
create_marked($main, 'big', 1500);

# What pages, relations and residency() say of the table "item".
sub presented
{
	return $main->must(
		q{SELECT ARRAY(SELECT block FROM buffers.pages WHERE relation = 'item'::regclass ORDER BY 1),
			(SELECT pages FROM buffers.relations WHERE relation = 'item'::regclass),
			buffers.residency('item', 4)});
}

sub prewarm { return $main->must("SELECT buffers.prewarm($_[0])") }

sub in_shared_buffers
{
	return $main->must(
		"SELECT count(*) FROM pg_buffercache
		 WHERE relfilenode = pg_relation_filenode('$_[0]') AND relforknumber = 0");
}

is(prewarm("'item'"), 0, 'prewarm counts no page that is not all-visible');
is($main->must('SELECT used FROM buffers.summary'), 0, '... and gives it no frame');
$main->must(read_mark('item', 0));
is(presented(), '{}||....', 'the copy that read() takes of one is not presented');
is($main->must('SELECT used FROM buffers.summary'), 1, '... but its frame counts as used');

my $frame = $main->must("SELECT buffers.pin('item', 0)");

is(presented(), '{0}||....', 'pages lists it while it is pinned');
$main->must("SELECT buffers.unpin($frame); VACUUM item, hot, big");
is(prewarm("'item'"), 4, 'after VACUUM the pages are loaded');
is(presented(), '{0,1,2,3}|4|####', '... and presented');
is( $main->must(
		q{CREATE ROLE watcher IN ROLE pg_read_all_stats; SET ROLE watcher;
		  SELECT buffers.residency('item', 4); RESET ROLE}),
	'####', '... also to pg_read_all_stats');

my $usage = 'SELECT sum(usage_count) FROM buffers.pages UNION ALL SELECT hits FROM buffers.stats';
my $before = $main->must($usage);

presented();
is($main->must($usage), $before, 'looking at a copy is no use of it');
$main->must(read_mark('item', 0));
isnt($main->must($usage), $before, '... as reading it is');

$main->must("UPDATE item SET mark = '<item 9>' WHERE mark = '<item 1>'");
is(presented(), '{0,2,3}|3|#.##', 'an outdated copy is not presented');

$main->must("SELECT count(get_raw_page('big', n)) FROM generate_series(0, 1499) AS n")
  while in_shared_buffers('item') > 0;
is(presented(), '{}||....', 'nor is one whose original has left shared_buffers');
is(prewarm("'item'"), 3, '... until prewarm brings that back');

$main->must('SELECT buffers.drop_all(), buffers.reset_stats()');
prewarm("'hot'") for 1 .. 5;
is(prewarm("'big'"), 88, 'a prewarm of more than the pool holds fills the free frames');
is(prewarm("'big', 1000, 1128"), 0, '... and no others, from one page too many on');
is($main->must("SELECT buffers.residency('hot', 1), evictions FROM buffers.stats"),
	'#|0', '... so hot pages stay usable');
is(prewarm("'big'"), 88, '... and it counts the pages that it finds');
$main->must('CREATE ROLE reader; GRANT SELECT ON big TO reader; SET ROLE reader');
is(prewarm("'big', 1000, 1029"), 0, 'a role that does not own the table evicts nothing');
$main->must("RESET ROLE; SELECT buffers.drop_relation('big', 80); SET ROLE reader");
is(prewarm("'big', 1100, 1129"), 8, '... and gets the free frames');
$main->must('RESET ROLE');
cmp_ok(prewarm("'big', 1000, 1029"), '==', 30, 'a range that fits gets its frames');
is($main->must("SELECT buffers.residency('hot', 1), evictions FROM buffers.stats"),
	'#|30', '... from the coldest pages');
pool_is_sound($node);

done_testing;
