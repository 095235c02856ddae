# A pool whose offsets do not fit 32 bits.  Its metadata lies behind its pages, past 4GB.
use strict;
use warnings;

use BuffersTest;
use PostgreSQL::Test::Utils;
use RaceTest;
use Test::More;

# Little of the pool is touched, but the kernel refuses to map more than it has.
my ($memory_kb) = -r '/proc/meminfo' ? slurp_file('/proc/meminfo') =~ /MemTotal: *(\d+)/ : 0;

plan skip_all => 'needs 5GB of memory' if $memory_kb < 5 * 1024 * 1024;

my $node = start_node('main', 'buffers.size' => '4200MB');
my $main = session($node);

is($main->must('SELECT frames, metadata_bytes BETWEEN 32 * frames AND 128 * frames FROM buffers.summary'),
	'537600|t', 'it has all its frames, and 32 to 128 bytes of metadata for each');
is($main->must("SELECT size > pg_size_bytes('4200MB') FROM pg_shmem_allocations WHERE name = 'buffers pool'"),
	't', 'all of it was reserved');
create_marked($main, 'item', 50);
$main->must('VACUUM item');
is($main->must("SELECT buffers.prewarm('item')"), 50, 'it loads pages');
is($main->must(read_mark('item', 49)), '<item 49>', '... returns them');
pool_is_sound($node);
is($main->must("SELECT buffers.drop_relation('item')"), 50, '... and drops them');

done_testing();
