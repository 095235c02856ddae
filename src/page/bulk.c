/*
 * bulk.c
 *		The setting buffers.bulk_reads, and the rings through which such a session reads.
 *
 * The server fills a ring from the clock sweep, so a new ring for each statement would
 * displace pages after all.  These last as long as the session.  A ring holds no pins.
 *
 * A ring gives up a buffer that it finds pinned, and takes another from the sweep.  If
 * the two sides of a nested loop shared one, that would happen to every outer page.  So
 * readers that are open at once get different rings, as far as those go.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "page/internal.h"

#define MAX_RINGS 8

typedef struct Ring
{
	BufferAccessStrategy strategy; /* NULL until it is first needed */
	int readers;
} Ring;

bool bulk_reads;

static Ring rings[MAX_RINGS];

void
bulk_init(void)
{
	DefineCustomBoolVariable(
		"buffers.bulk_reads", "Makes served scans read through a small ring of buffers.",
		"They then leave the rest of shared_buffers to other sessions.", &bulk_reads,
		false, PGC_USERSET, 0, NULL, NULL, NULL);
}

static void
leave_ring(void *argument)
{
	Ring *ring = argument;

	ring->readers--;
}

/*
 * Returns the ring with the fewest readers, and counts one more until the current memory
 * context is reset.  The ring itself is never freed.
 */
BufferAccessStrategy
bulk_ring(void)
{
	MemoryContextCallback *on_reset = palloc(sizeof(MemoryContextCallback));
	Ring *ring = rings;

	for (Ring *other = rings + 1; other < rings + MAX_RINGS; other++)
		if (other->readers < ring->readers)
			ring = other;
	if (ring->strategy == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		ring->strategy = GetAccessStrategy(BAS_BULKREAD);
		MemoryContextSwitchTo(caller);
	}
	*on_reset = (MemoryContextCallback){.func = leave_ring, .arg = ring};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_reset);
	ring->readers++;
	return ring->strategy;
}

/*
 * Takes a pinned page out of the ring that it was just read into, if it is an inner page
 * of a B-tree.  Those are few, and every descent would read them again.  A ring does not
 * reuse a buffer whose usage count is above 1.
 *
 * The page is not locked or checked.  At worst one page stays that should not have.
 */
void
bulk_spare_inner_page(const Pages *pages, Buffer buffer)
{
	const volatile void *special =
		server_page(buffer) + BLCKSZ - MAXALIGN(sizeof(BTPageOpaqueData));
	const volatile BTPageOpaqueData *opaque = special;
	BufferDesc *desc = GetBufferDescriptor(buffer - 1);

	if (pages->relation->rd_rel->relkind == RELKIND_INDEX && !P_ISLEAF(opaque))
		server_buffer_touch(desc, pg_atomic_read_u32(&desc->state), 2);
}
