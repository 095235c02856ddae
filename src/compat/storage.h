/*
 * storage.h
 *		How the names of a relation's files and buffers differ between majors.
 */
#ifndef BUFFERS_COMPAT_STORAGE_H
#define BUFFERS_COMPAT_STORAGE_H

#include "storage/buf_internals.h"
#include "storage/proc.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "compat/platform.h"

/* The three numbers that name a buffer's relation. */
#if PG_VERSION_NUM >= 160000
#define BUFFER_TAG_TABLESPACE(tag) ((tag).spcOid)
#define BUFFER_TAG_DATABASE(tag) ((tag).dbOid)
#define BUFFER_TAG_NUMBER(tag) ((tag).relNumber)
#else
#define BUFFER_TAG_TABLESPACE(tag) ((tag).rnode.spcNode)
#define BUFFER_TAG_DATABASE(tag) ((tag).rnode.dbNode)
#define BUFFER_TAG_NUMBER(tag) ((tag).rnode.relNode)
#endif

#if PG_VERSION_NUM >= 160000

/* The tablespace, database and number that name a relation's files. */
typedef RelFileLocator Storage;

#define STORAGE_TABLESPACE(storage) ((storage).spcOid)
#define STORAGE_DATABASE(storage) ((storage).dbOid)
#define STORAGE_NUMBER(storage) ((storage).relNumber)
#define STORAGE_OF_RELATION(rel) ((rel)->rd_locator)
#define STORAGE_OF_PARSED_RECORD(parsed) ((parsed).xlocators)
#define STORAGE_OF_TRUNCATE_RECORD(record) ((record)->rlocator)
#define STORAGE_BUFFER_TAG(tag, storage, fork, block)                                    \
	InitBufferTag(&(tag), &(storage), fork, block)

#else

typedef RelFileNode Storage;

#define STORAGE_TABLESPACE(storage) ((storage).spcNode)
#define STORAGE_DATABASE(storage) ((storage).dbNode)
#define STORAGE_NUMBER(storage) ((storage).relNode)
#define STORAGE_OF_RELATION(rel) ((rel)->rd_node)
#define STORAGE_OF_PARSED_RECORD(parsed) ((parsed).xnodes)
#define STORAGE_OF_TRUNCATE_RECORD(record) ((record)->rnode)
#define STORAGE_BUFFER_TAG(tag, storage, fork, block)                                    \
	INIT_BUFFERTAG(tag, storage, fork, block)

#endif

#if PG_VERSION_NUM >= 170000
#define STORAGE_OPEN(storage) smgropen(storage, INVALID_PROC_NUMBER)
#else
#define STORAGE_OPEN(storage) smgropen(storage, InvalidBackendId)
#endif

/* Write the path of a fork's first segment into MAXPGPATH bytes. */
static inline void
storage_path(Storage storage, ForkNumber fork, char *path)
{
#if PG_VERSION_NUM >= 180000
	RelPathStr name = relpathperm(storage, fork);

	strlcpy(path, name.str, MAXPGPATH);
#else
	char *name = relpathperm(storage, fork);

	strlcpy(path, name, MAXPGPATH);
	pfree(name);
#endif
}

/* Likewise for any segment.  Block n is in segment n / RELSEG_SIZE. */
static inline void
storage_segment_path(Storage storage, ForkNumber fork, BlockNumber segment, char *path)
{
	storage_path(storage, fork, path);
	if (segment > 0)
		snprintf(path + strlen(path), MAXPGPATH - strlen(path), ".%u", segment);
}

#endif
