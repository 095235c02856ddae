/*
 * parts.c
 *		The setting buffers.parts, a mask of the PART_* bits of testing/hooks.h.
 */
#include "postgres.h"

#include "utils/guc.h"

#define BUFFERS_BENCH 1
#include "testing/hooks.h"

#define ALL_PARTS (2 * PART_LOOP - 1)

int enabled_parts = ALL_PARTS;

void
parts_init(void)
{
	DefineCustomIntVariable("buffers.parts", "Sets which parts of a served scan are on.",
							NULL, &enabled_parts, ALL_PARTS, 0, ALL_PARTS, PGC_USERSET, 0,
							NULL, NULL, NULL);
}
