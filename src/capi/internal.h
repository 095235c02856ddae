/*
 * internal.h
 *		What the files of the C API share with each other only.
 */
#ifndef BUFFERS_CAPI_INTERNAL_H
#define BUFFERS_CAPI_INTERNAL_H

#include "../../buffers.h"
#include "pool/pool.h"
#include "capi/capi.h"

typedef enum SourceCall
{
	SOURCE_READ,
	SOURCE_WRITE,
	SOURCE_SYNC,
} SourceCall;

#pragma GCC visibility push(hidden)

/* registry.c */
extern uint32 source_count; /* the registered sources are 1 to this */
extern BuffersSourceId source_register(const BuffersSource *source, Size size);
extern void source_report_unknown(BuffersSourceId source);
extern void source_call(SourceCall call, const PoolTag *tag, char *page);

/* client.c */
typedef enum ClientState
{
	CLIENT_OUTSIDE,
	CLIENT_READY,
	CLIENT_IN_CALLBACK,
} ClientState;

extern ClientState client_state;
extern void client_join(void);
extern Size clients_memory_size(void);
extern void clients_start_up(void);
extern void clients_admit(void);
extern bool clients_shut_out(void);

/* page.c */
extern BuffersPin page_pin(BuffersRelation relation, BlockNumber block);
extern BuffersPin page_pin_zeroed(BuffersRelation relation, BlockNumber block);
extern char *page_lock(BuffersPin handle, BuffersLockMode mode);
extern char *page_bytes(BuffersPin handle);
extern void page_mark_dirty(BuffersPin handle);
extern void page_unlock(BuffersPin handle);
extern void page_unpin(BuffersPin handle);
extern bool page_any_locked(void);

/* transfer.c */
extern bool transfer_fetch(const PoolKey *key, BlockNumber block, PoolPin *pin);
extern void transfer_read(PoolPin pin);
extern void transfer_write_if_dirty(const PoolKey *key, BlockNumber block);

/* relation.c */
extern void source_flush(BuffersRelation relation);
extern void source_sync(BuffersRelation relation);
extern void source_truncate(BuffersRelation relation, BlockNumber blocks);
extern void source_drop(BuffersRelation relation);

/* ledger.c */
extern Size ledger_memory_size(void);
extern void ledger_start_up(void);
extern void ledger_note_write(const PoolKey *key);
extern void ledger_sync(const PoolKey *key);
extern void ledger_forget(const PoolKey *key);
extern bool ledger_next(uint32 *position, PoolRelation *relation);

/* writer.c */
extern void writer_register(void);

#pragma GCC visibility pop

/* Begins every call of the API. */
static inline void
client_enter(void)
{
	if (unlikely(client_state != CLIENT_READY))
		client_join();
}

/* Begins every call of the API that names a relation. */
static pg_attribute_always_inline PoolKey
client_enter_relation(BuffersRelation relation)
{
	if (unlikely(relation.source - 1 >= source_count))
		source_report_unknown(relation.source);
	client_enter();
	return pool_key((PoolRelation){.source = relation.source,
								   .tablespace = relation.tablespace,
								   .database = relation.database,
								   .number = relation.number});
}

#endif
