/*
 * usable.c
 *		Tells the pages that a scan can use from those that only fill a frame.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "page/page.h"
#include "sql/sql.h"
#include "sql/usable.h"

static bool show_unusable;

/*
 * Does the frame, which the caller need not pin, hold a usable copy of that page?  Raises
 * no usage count, here or in the server.
 */
bool
frame_is_usable(Frame *frame, const PoolKey *key, BlockNumber block)
{
	PoolPin pin;
	bool usable;

	if (!pool_pin_frame(frame, key, block, &pin))
		return false;
	usable = copy_is_usable(frame);
	pool_unpin(pin);
	return usable;
}

/* Do the views count the page that was seen in this frame? */
bool
frame_is_shown(Frame *frame, const PoolKey *key, BlockNumber block)
{
	return show_unusable || key->relation.source != POOL_SOURCE_READ_ONLY ||
		   frame_is_usable(frame, key, block);
}

void
sql_init(void)
{
	DefineCustomBoolVariable(
		"buffers.show_unusable",
		"Includes copies that no scan can use in buffers.pages, relations and residency().",
		NULL, &show_unusable, false, PGC_USERSET, 0, NULL, NULL, NULL);
}
