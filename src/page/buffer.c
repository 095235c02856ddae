/*
 * buffer.c
 *		Starts the layer, and asks the server for the pages that are not located.
 */
#include "postgres.h"

#include "page/internal.h"

void
pages_start_up(void)
{
	layout_check();
	directory_start_up();
}

/* Counts, and notes the place of, a page that the caller had the server read and pin. */
void
pages_count_read(Pages *pages, Buffer buffer)
{
	pages->counts.misses++;
	pool_count(COUNTER_MISSES, 1);
	directory_note(&pages->key, BufferGetBlockNumber(buffer), buffer);
}

/* pages_pin_buffer() of a page that the directory does not lead to. */
Buffer
pages_read_buffer(Pages *pages, BlockNumber block)
{
	Buffer buffer = read_ahead_timed_read(pages, block);

	pages_count_read(pages, buffer);
	return buffer;
}
