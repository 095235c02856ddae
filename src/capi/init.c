/*
 * init.c
 *		Publishes the C API, and reserves the memory that its clients need.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "base/base.h"
#include "capi/internal.h"

static const BuffersApi *
api_for(int major, int minor)
{
	static const BuffersApi api = {
		.register_source = source_register,
		.pin = page_pin,
		.pin_zeroed = page_pin_zeroed,
		.lock = page_lock,
		.page = page_bytes,
		.mark_dirty = page_mark_dirty,
		.unlock = page_unlock,
		.unpin = page_unpin,
		.flush = source_flush,
		.sync = source_sync,
		.truncate = source_truncate,
		.drop = source_drop,
	};

	if (major != BUFFERS_API_MAJOR || minor > BUFFERS_API_MINOR)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a library needs version %d.%d of the buffers C API, but version "
				   "%d.%d is installed",
				   major, minor, BUFFERS_API_MAJOR, BUFFERS_API_MINOR),
			errhint("Rebuild that library against the installed buffers.h, or install "
					"the release of buffers that it was built for."));
	return &api;
}

static void
reserve(void)
{
	if (source_count > 0)
		RequestAddinShmemSpace(add_size(clients_memory_size(), ledger_memory_size()));
}

static void
start_up(void)
{
	if (source_count == 0)
		return;
	clients_start_up();
	ledger_start_up();
}

void
capi_init(void)
{
	static BuffersRendezvous rendezvous = {.api_for = api_for};

	*find_rendezvous_variable(BUFFERS_RENDEZVOUS) = &rendezvous;
	base_add_shared_memory(reserve, start_up);
}
