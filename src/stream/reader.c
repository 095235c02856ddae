/*
 * reader.c
 *		Takes a scan's pages through one of the server's read streams.
 *
 * They combine reads and make them asynchronous.  We use one where the stock scan would,
 * for as long as pages are missing from shared_buffers.
 */
#include "postgres.h"

#include "stream/queue.h"

/* After this many pages that needed no read, the directory is the quicker way again. */
#define RESIDENT_PAGES 32

/*
 * A stream waits for one read, however many it starts.  Through an I/O worker, one from
 * the kernel's cache can take as long as so many of our own.
 */
#define READS_PER_WAIT 8

/* Is the head's page likely to be in a buffer? */
bool
head_is_resident(const Stream *stream)
{
	const RowId *row = &stream->rows[stream->head];
	const Pages *pages = stream->pages;

	return pages_guess_holds(
		pages, row->block,
		row->guess != InvalidBuffer ? row->guess : pages_guess(pages, row->block));
}

/*
 * The rows of a page that the read stream has taken.  It may be hundreds of pages ahead.
 */
typedef struct PackedPage
{
	struct PackedPage *next;
	BlockNumber block;
	bool recheck;
	uint64 offsets[MaxHeapTuplesPerPage / 64 + 1]; /* bit 0 stands for the whole page */
} PackedPage;

/* The read stream's callback, which takes the head's page off the queue. */
static BlockNumber
next_block_to_read(ReadStream *reader, void *argument, void *per_buffer_data)
{
	Stream *stream = argument;
	PackedPage *page = per_buffer_data;
	const RowId *row;

	if (stream->resident == RESIDENT_PAGES ||
		!compat_read_stream_has_room(stream->pages->relation) || !queue_has_page(stream))
		return InvalidBlockNumber;
	stream->resident = head_is_resident(stream) ? stream->resident + 1 : 0;
	row = &stream->rows[stream->head];
	stream->head = end_of_page(stream, stream->head);
	*page = (PackedPage){.block = row->block, .recheck = row->recheck};
	*(stream->first_taken == NULL ? &stream->first_taken : &stream->last_taken->next) =
		page;
	stream->last_taken = page;
	for (; row < &stream->rows[stream->head]; row++)
		page->offsets[row->offset / 64] |= UINT64CONST(1) << row->offset % 64;
	return row[-1].block;
}

/*
 * Has pages come through the server's read stream, from the head's on.  That needs the
 * table until it ends, which is after the executor has closed it.
 */
void
begin_reading(Stream *stream)
{
	Relation table = stream->pages->relation;

	if (stream->reader == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->memory);

		stream->reader = compat_read_stream_begin(
			table, stream->pages->strategy, stream->options.kind == SCAN_SEQUENTIAL,
			next_block_to_read, stream, sizeof(PackedPage));
		MemoryContextSwitchTo(caller);
		RelationIncrementReferenceCount(table);
	}
	else
		read_stream_reset(stream->reader);
	stream->is_reading = true;
	stream->resident = 0;
	stream->first_taken = NULL;
}

/* Gives up to "room" of a page's rows, and returns their number. */
static int
unpack(const PackedPage *page, RowId *rows, int room)
{
	int count = 0;

	for (size_t word = 0; word < lengthof(page->offsets); word++)
		for (uint64 bits = page->offsets[word]; bits != 0 && count < room;
			 bits &= bits - 1)
			rows[count++] = (RowId){
				.block = page->block,
				.offset = (OffsetNumber) (word * 64 + pg_rightmost_one_pos64(bits)),
				.recheck = page->recheck};
	return count;
}

/* The same for all the pages that the read stream has taken off the queue. */
int
rows_being_read(const Stream *stream, RowId *rows, int room)
{
	int count = 0;

	for (const PackedPage *page = stream->is_reading ? stream->first_taken : NULL;
		 page != NULL && count < room; page = page->next)
		count += unpack(page, rows + count, room - count);
	return count;
}

/*
 * Takes the visitor to the read stream's next page, and returns a row ID on it.  Returns
 * NULL once the stream has stopped, and the queue has the next page again, if there is
 * one.
 */
const RowId *
enter_read_page(Stream *stream)
{
	bool is_timed = stream->options.kind == SCAN_BITMAP;
	ReadTimer timer = {.reads = server_reads()};
	RowId rows[MaxHeapTuplesPerPage];
	void *per_buffer_data = NULL;
	const PackedPage *page;
	int count;
	Buffer buffer;

	/* The visitor's page may be the one that the ring is to reuse. */
	visitor_leave(stream->options.visitor);
	if (is_timed)
		read_timer_start(&timer);
	buffer = read_stream_next_buffer(stream->reader, &per_buffer_data);
	if (is_timed && server_reads() != timer.reads)
		read_timer_judge(&timer, READS_PER_WAIT);
	pages_note_reads(stream->pages, timer.reads);
	stream->is_reading = buffer != InvalidBuffer;
	if (!stream->is_reading)
		return NULL;

	page = per_buffer_data;
	stream->first_taken = page->next;
	count = unpack(page, rows, lengthof(rows));
	stream->read_page = rows[0];
	visitor_enter(stream->options.visitor, rows, count, buffer, NULL);
	return &stream->read_page;
}

void
end_reading(Stream *stream)
{
	read_stream_end(stream->reader);
	RelationDecrementReferenceCount(stream->pages->relation);
	stream->reader = NULL;
	stream->is_reading = false;
}
