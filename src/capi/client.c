/*
 * client.c
 *		Counts the processes that use the C API, so that the shutdown writer goes last.
 *
 * One word holds their number and CLIENTS_ADMITTED.  The writer sets that flag when it
 * starts, and can clear it only while the number is zero.  So no page is dirtied
 * unless a writer is running that has yet to begin its work.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/shmem.h"

#include "capi/internal.h"

#define CLIENTS_ADMITTED 0x80000000U

/* The writer starts with the server, and is restarted a second after it is killed. */
#define ADMISSION_WAIT_MS 5000
#define ADMISSION_POLL_MS 10

ClientState client_state = CLIENT_OUTSIDE;

static pg_atomic_uint32 *clients;
static bool will_leave;

Size
clients_memory_size(void)
{
	return CACHELINEALIGN(sizeof(*clients));
}

/* Caller holds AddinShmemInitLock. */
void
clients_start_up(void)
{
	bool found;

	clients = ShmemInitStruct("buffers clients", sizeof(*clients), &found);
	if (!found)
		pg_atomic_init_u32(clients, 0);
}

void
clients_admit(void)
{
	pg_atomic_fetch_or_u32(clients, CLIENTS_ADMITTED);
}

/* Admits no more clients, if there is none now. */
bool
clients_shut_out(void)
{
	uint32 none = CLIENTS_ADMITTED;

	return pg_atomic_compare_exchange_u32(clients, &none, 0);
}

static bool
try_to_join(void)
{
	uint32 word = pg_atomic_read_u32(clients);

	while (word & CLIENTS_ADMITTED)
		if (pg_atomic_compare_exchange_u32(clients, &word, word + 1))
			return true;
	return false;
}

/* A later exit callback may join again. */
static void
leave(int code, Datum arg)
{
	if (client_state != CLIENT_OUTSIDE)
		pg_atomic_fetch_sub_u32(clients, 1);
	client_state = CLIENT_OUTSIDE;
	will_leave = false;
}

/* Makes this process a client until it exits, or says why it cannot call the API. */
void
client_join(void)
{
	if (client_state == CLIENT_IN_CALLBACK)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot call the buffers C API from a page source's callback"));
	if (source_count == 0)
		source_report_unknown(0);

	if (MyProc == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot call the buffers C API outside the life of a backend"),
				errhint("Clean up in a before_shmem_exit() callback."));

	/* A WAL sender, for one, stops only after the writer, which would wait for it. */
	if (MyBackendType != B_BACKEND && MyBackendType != B_BG_WORKER &&
		MyBackendType != B_AUTOVAC_WORKER)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a page source in a process of type \"%s\"",
					   GetBackendTypeDesc(MyBackendType)),
				errhint("Use an ordinary session or a background worker."));

	pool_attach();
	if (!will_leave)
		on_shmem_exit(leave, 0);
	will_leave = true;

	for (int waited = 0; !try_to_join(); waited += ADMISSION_POLL_MS)
	{
		if (waited >= ADMISSION_WAIT_MS)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the buffers shutdown writer is not running"),
					errdetail("Without it, a clean shutdown would lose dirty pages."),
					errhint("Raise \"max_worker_processes\" and restart the server."));
		CHECK_FOR_INTERRUPTS();
		pg_usleep(ADMISSION_POLL_MS * 1000L);
	}
	client_state = CLIENT_READY;
}
