/*
 * settings.h
 *		How the server's own settings differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_SETTINGS_H
#define BUFFERS_COMPAT_SETTINGS_H

#include "storage/fd.h"
#include "utils/guc_tables.h"

/* Does the server read relations past the kernel's cache? */
static inline bool
compat_reads_directly(void)
{
#if PG_VERSION_NUM >= 160000
	return (io_direct_flags & IO_DIRECT_DATA) != 0;
#else
	return false;
#endif
}

/* The setting exists, and its record never moves. */
static inline const struct config_generic *
compat_find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (strcmp((*setting)->name, name) != 0)
		setting++;
	return *setting;
#endif
}

#endif
