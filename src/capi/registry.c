/*
 * registry.c
 *		The registered page sources, and the one place that runs their callbacks.
 *
 * Sources register in the postmaster, so every process has the same list.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "capi/internal.h"

uint32 source_count;

static BuffersSource sources[1 + BUFFERS_MAX_SOURCES] = {
	[POOL_SOURCE_READ_ONLY] = {.name = "postgres"},
};

const char *
source_name(uint32 source)
{
	BUFFERS_ASSERT(source <= source_count);
	return sources[source].name;
}

/* "size" is that of the client's BuffersSource: fields added since then stay zero. */
BuffersSourceId
source_register(const BuffersSource *source, Size size)
{
	BuffersSource copy = {0};

	if (!process_shared_preload_libraries_in_progress)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("a page source can be registered only at server start"),
			errhint("Add its library to shared_preload_libraries, after \"buffers\"."));

	memcpy(&copy, source, Min(size, sizeof(copy)));
	if (copy.name == NULL || copy.name[0] == '\0' || copy.read == NULL ||
		copy.write == NULL || copy.sync == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a page source needs a name and read, write and sync callbacks"));
	for (uint32 i = 0; i <= source_count; i++)
		if (strcmp(sources[i].name, copy.name) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("page source \"%s\" already exists", copy.name));
	if (source_count == BUFFERS_MAX_SOURCES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot register more than %d page sources", BUFFERS_MAX_SOURCES));

	if (source_count == 0)
		writer_register();
	copy.name = MemoryContextStrdup(TopMemoryContext, copy.name);
	sources[++source_count] = copy;
	return source_count;
}

void
source_report_unknown(BuffersSourceId source)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("page source %u is not registered", source),
			errhint("Add the library that provides it to shared_preload_libraries, after "
					"\"buffers\", and restart the server."));
}

typedef struct RunningCall
{
	SourceCall call;
	const PoolTag *tag;
} RunningCall;

/* An eviction's error reaches someone who asked for another page, so name this one. */
static void
describe_call(void *arg)
{
	const RunningCall *running = arg;
	const PoolRelation *relation = &running->tag->relation;

	if (running->call == SOURCE_SYNC)
		errcontext("syncing relation %u/%u/%u of page source \"%s\"",
				   relation->tablespace, relation->database, relation->number,
				   source_name(relation->source));
	else
		errcontext("%s block %u of relation %u/%u/%u of page source \"%s\"",
				   running->call == SOURCE_READ ? "reading" : "writing",
				   running->tag->block, relation->tablespace, relation->database,
				   relation->number, source_name(relation->source));
}

/* Also when a callback ends the process, whose abort and exit callbacks may call us. */
static void
leave_callback(int code, Datum state)
{
	client_state = (ClientState) DatumGetInt32(state);
}

/* Runs a callback.  A sync uses neither the tag's block nor "page". */
void
source_call(SourceCall call, const PoolTag *tag, char *page)
{
	const BuffersSource *source = &sources[tag->relation.source];
	const Datum state = Int32GetDatum(client_state);
	RunningCall running = {.call = call, .tag = tag};
	ErrorContextCallback context = {
		.previous = error_context_stack, .callback = describe_call, .arg = &running};
	BuffersRelation relation = {.source = tag->relation.source,
								.tablespace = tag->relation.tablespace,
								.database = tag->relation.database,
								.number = tag->relation.number};

	/* Leaving this block, either way, also restores error_context_stack. */
	PG_ENSURE_ERROR_CLEANUP(leave_callback, state);
	{
		error_context_stack = &context;
		client_state = CLIENT_IN_CALLBACK;
		if (call == SOURCE_READ)
			source->read(relation, tag->block, page);
		else if (call == SOURCE_WRITE)
			source->write(relation, tag->block, page);
		else
			source->sync(relation);
	}
	PG_END_ENSURE_ERROR_CLEANUP(leave_callback, state);
	leave_callback(0, state);
}
