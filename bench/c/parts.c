/*
 * parts.c
 *		The setting buffers.parts, a mask of the PART_* bits of testing/hooks.h.
 *
 * Only a build with BENCH=1 has it.  bench/suites/parts.sh clears one bit at a time.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#define BUFFERS_BENCH 1
#include "testing/hooks.h"

int enabled_parts = INT_MAX;

void
parts_init(void)
{
	DefineCustomIntVariable("buffers.parts", "Sets which parts of a served scan are on.",
							NULL, &enabled_parts, INT_MAX, 0, INT_MAX, PGC_USERSET, 0,
							NULL, NULL, NULL);
}
