/*
 * buffers.h
 *		The C API of the buffers extension: a shared cache for your own pages.
 *
 * Include it as "extension/buffers/buffers.h".  There is nothing to link: calls go
 * through a table that the buffers library publishes when it is preloaded.  Every
 * failure is an ereport(ERROR).  docs/c-api.md is the manual.
 */
#ifndef BUFFERS_H
#define BUFFERS_H

#include "postgres.h"

#include "fmgr.h"
#include "storage/block.h"

/* A library serves clients built for its own major version and no later minor one. */
#define BUFFERS_API_MAJOR 1
#define BUFFERS_API_MINOR 0

#define BUFFERS_PAGE_SIZE BLCKSZ
#define BUFFERS_MAX_SOURCES 32
#define BUFFERS_MAX_LOCKS 64 /* pages that one process can have locked at once */

/* From buffers_register_source().  Never 0.  It can change at a restart. */
typedef uint32 BuffersSourceId;

/*
 * A set of pages that is flushed, truncated and dropped together.  It needs no
 * creating.  The last three numbers mean what the source wants them to; the views
 * show them as tablespace, database and relfilenode.
 */
typedef struct BuffersRelation
{
	BuffersSourceId source;
	uint32 tablespace;
	uint32 database;
	uint32 number;
} BuffersRelation;

/*
 * A page source.  A callback fails by raising an error.  It can run in any process
 * that uses this API, connected to any database or to none, in a transaction or not.
 * So it must not read catalogs, run SQL, take heavyweight locks or call this API, nor
 * wait for an LWLock that a caller of this API may hold.  It may register an exit
 * callback with on_shmem_exit(), but not with before_shmem_exit().
 */
typedef struct BuffersSource
{
	const char *name; /* for the views and for errors; unique */

	/* Fills all of "page". */
	void (*read)(BuffersRelation relation, BlockNumber block, char *page);

	/* Stores "page" so that a later read, in any process, returns it. */
	void (*write)(BuffersRelation relation, BlockNumber block, const char *page);

	/* Makes the relation's finished writes durable, whichever process made them. */
	void (*sync)(BuffersRelation relation);
} BuffersSource;

/* One pin, valid in the process that took it.  Copy it freely; the fields are private. */
typedef struct BuffersPin
{
	void *frame;
	uint32 record;
	uint32 serial;
} BuffersPin;

typedef enum BuffersLockMode
{
	BUFFERS_LOCK_SHARED = 1,
	BUFFERS_LOCK_EXCLUSIVE = 2,
} BuffersLockMode;

/* The table behind the functions below.  A minor version only appends to it. */
typedef struct BuffersApi
{
	BuffersSourceId (*register_source)(const BuffersSource *source, Size size);
	BuffersPin (*pin)(BuffersRelation relation, BlockNumber block);
	BuffersPin (*pin_zeroed)(BuffersRelation relation, BlockNumber block);
	char *(*lock)(BuffersPin pin, BuffersLockMode mode);
	char *(*page)(BuffersPin pin);
	void (*mark_dirty)(BuffersPin pin);
	void (*unlock)(BuffersPin pin);
	void (*unpin)(BuffersPin pin);
	void (*flush)(BuffersRelation relation);
	void (*sync)(BuffersRelation relation);
	void (*truncate)(BuffersRelation relation, BlockNumber blocks);
	void (*drop)(BuffersRelation relation);
} BuffersApi;

/* What the rendezvous variable points to.  It is the same in every version. */
#define BUFFERS_RENDEZVOUS "buffers C API"
typedef struct BuffersRendezvous
{
	const BuffersApi *(*api_for)(int major, int minor);
} BuffersRendezvous;

/* The table for one version of the API.  Clients need not call this. */
static inline const BuffersApi *
buffers_api_for(int major, int minor)
{
	const BuffersRendezvous *library =
		(const BuffersRendezvous *) *find_rendezvous_variable(BUFFERS_RENDEZVOUS);

	if (library == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the buffers library must be preloaded before its clients"),
				errhint("In shared_preload_libraries, list \"buffers\" first and then "
						"the libraries that use it, and restart the server."));
	return library->api_for(major, minor);
}

static inline const BuffersApi *
buffers_api(void)
{
	static const BuffersApi *api;

	if (unlikely(api == NULL))
		api = buffers_api_for(BUFFERS_API_MAJOR, BUFFERS_API_MINOR);
	return api;
}

/* Call this from _PG_init() while being preloaded.  "*source" is copied. */
static inline BuffersSourceId
buffers_register_source(const BuffersSource *source)
{
	return buffers_api()->register_source(source, sizeof(BuffersSource));
}

/*
 * Pins a page, reading it if it is not in the pool.  The pin belongs to
 * CurrentResourceOwner, so an abort releases it, with its lock.
 */
static inline BuffersPin
buffers_pin(BuffersRelation relation, BlockNumber block)
{
	return buffers_api()->pin(relation, block);
}

/*
 * Pins a page in order to replace it, and reads nothing.  It comes back filled with
 * zeros, dirty and locked exclusively, so nobody sees it before buffers_unlock().
 */
static inline BuffersPin
buffers_pin_zeroed(BuffersRelation relation, BlockNumber block)
{
	return buffers_api()->pin_zeroed(relation, block);
}

/*
 * Locks a pinned page and returns its bytes.  This is an LWLock: hold it briefly, and
 * take several in a fixed order, since nothing detects a deadlock.
 */
static inline char *
buffers_lock(BuffersPin pin, BuffersLockMode mode)
{
	return buffers_api()->lock(pin, mode);
}

/* The BUFFERS_PAGE_SIZE bytes of a page.  Caller holds its lock. */
static inline char *
buffers_page(BuffersPin pin)
{
	return buffers_api()->page(pin);
}

/* Has the page written some time after it is unlocked.  Caller holds it exclusively. */
static inline void
buffers_mark_dirty(BuffersPin pin)
{
	buffers_api()->mark_dirty(pin);
}

static inline void
buffers_unlock(BuffersPin pin)
{
	buffers_api()->unlock(pin);
}

/* Caller has released any lock that it took through this pin. */
static inline void
buffers_unpin(BuffersPin pin)
{
	buffers_api()->unpin(pin);
}

/*
 * Makes every change that was unlocked before this call durable: writes the dirty
 * pages, then does buffers_sync().  Caller holds no page lock.
 */
static inline void
buffers_flush(BuffersRelation relation)
{
	buffers_api()->flush(relation);
}

/*
 * Syncs the relation's storage and writes nothing.  Once a sync has failed, this and
 * buffers_flush() fail for that relation until it is dropped or the server restarts.
 */
static inline void
buffers_sync(BuffersRelation relation)
{
	buffers_api()->sync(relation);
}

/*
 * Discards the pages from block number "blocks" on, dirty or not.  On return none of
 * them is being written, and the caller can shorten its storage.  Until it has, it
 * must keep others from pinning those blocks.
 */
static inline void
buffers_truncate(BuffersRelation relation, BlockNumber blocks)
{
	buffers_api()->truncate(relation, blocks);
}

/*
 * Truncates to nothing, and forgets the relation's unsynced writes and failed syncs.
 * On return no write or sync of it is running, and the caller must delete its storage.
 */
static inline void
buffers_drop(BuffersRelation relation)
{
	buffers_api()->drop(relation);
}

#endif
