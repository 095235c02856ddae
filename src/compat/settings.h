/*
 * settings.h
 *		Finds the server's record of one of its own settings.
 */
#ifndef BUFFERS_COMPAT_SETTINGS_H
#define BUFFERS_COMPAT_SETTINGS_H

#include "utils/guc_tables.h"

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
