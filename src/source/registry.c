/*
 * The registered page sources.
 */
#include "postgres.h"

#include "source/source.h"

void
source_init(void)
{
}

const char *
source_name(uint32 source)
{
	return source == 0 ? "postgres" : "unknown";
}
