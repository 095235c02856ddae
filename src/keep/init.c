/*
 * init.c
 *		The setting, the shared memory and the first keeper.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/guc.h"

#include "base/base.h"
#include "keep/internal.h"
#include "keep/keep.h"

/* The rest must hold every page that the server has pinned. */
#define MAX_KEEP_PERCENT 80

static void
keep_reserve(void)
{
	RequestAddinShmemSpace(shares_bytes() + mailbox_bytes());

	/* pg_upgrade replaces files under the server. */
	if (!IsBinaryUpgrade)
		keeper_register();
}

static void
keep_start_up(void)
{
	shares_attach();
	mailbox_attach();
}

void
keep_init(void)
{
	DefineCustomIntVariable(
		"buffers.max_keep_percent",
		"Sets the share of shared_buffers that kept relations may fill.", NULL,
		&keep_percent, keep_percent, 0, MAX_KEEP_PERCENT, PGC_SIGHUP, 0, NULL, NULL,
		NULL);
	utility_init();
	old_dumps_init();
	base_add_shared_memory(keep_reserve, keep_start_up);
}

KeepStatus
keep_status(void)
{
	KeepStatus status = {.allowance_pages = shares_allowance(),
						 .wanted_pages = keep_percent > 0 ? shares_demand().pages : 0,
						 .old_lists = keeper_state->old_lists};

	if (!buffers_enabled)
		status.inactive_reason = "buffers.enabled is off";
	else if (keep_percent == 0)
		status.inactive_reason = "buffers.max_keep_percent is 0";
	else if (status.wanted_pages > 0 && keeper_state->is_summoned)
		status.used_pages = Min(status.wanted_pages, status.allowance_pages);
	else if (keeper_state->lacks_worker)
		status.inactive_reason =
			"no worker has started: if that lasts, raise max_worker_processes, "
			"on standbys first";
	else if (status.old_lists > 0)
		status.inactive_reason = "a list of 1.1 waits for ALTER EXTENSION buffers UPDATE";
	else
		status.inactive_reason = "no relation is kept";
	return status;
}
