/*
 * buffer.c
 *		Pins a page in shared_buffers, by the directory if it can.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "page/internal.h"

/* Defines the settings and asks for memory.  Called at preload. */
void
pages_init(void)
{
	layout_check_init();
	directory_init();
	read_ahead_init();
}

/* Counts, and notes the place of, a page that the caller had the server read and pin. */
void
pages_count_read(Pages *pages, Buffer buffer)
{
	pages->counts.misses++;
	pool_count(COUNTER_MISSES, 1);
	directory_note(&pages->key, BufferGetBlockNumber(buffer), buffer);
}

/*
 * ReadBuffer() of a block that exists, mostly without the server's mapping table.
 *
 * ReadRecentBuffer() checks the tag under the header lock.  Our look beforehand only
 * keeps a wrong guess from writing to another page's descriptor.
 */
Buffer
pages_pin_buffer(Pages *pages, BlockNumber block)
{
	Buffer buffer = directory_guess(&pages->key, block);

	if (likely(buffer != InvalidBuffer && buffer <= NBuffers) && PART_IS_ON(PART_LOCATED))
	{
		BufferDesc *desc = GetBufferDescriptor(buffer - 1);

		__builtin_prefetch(BufferBlocks + (Size) (buffer - 1) * BLCKSZ);
		if (likely(server_buffer_has_tag(desc, pages->tag, block)))
		{
			STOP_POINT("page-located");
			if (likely(ReadRecentBuffer(STORAGE_OF_RELATION(pages->relation),
										MAIN_FORKNUM, block, buffer)))
			{
				server_buffer_touch(desc, pg_atomic_read_u32(&desc->state));
				pages->counts.located_hits++;
				pool_count(COUNTER_MISSES, 1);
				compat_count_block_hit(pages->relation);
				return buffer;
			}
		}
	}

	buffer = read_ahead_timed_read(pages, block);
	pages_count_read(pages, buffer);
	return buffer;
}
