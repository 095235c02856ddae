/*
 * sizing.c
 *		Tells how many pages scans would read with more or less shared_buffers.
 *
 * A fixed share of all pages is sampled.  For each size there is a model of the server's
 * clock sweep, smaller by that share, which sees every visit to those pages and counts
 * its misses.  Distances between visits would describe an LRU cache, which the server's
 * is not: it has usage counts, and rings.
 *
 * One hash table has each page that is in some model, with its usage count in all of
 * them.  A visit that would change none takes no lock and writes nothing.  Any other is
 * left out if the lock is taken, so no scan waits here.
 */
#include "postgres.h"

#include <time.h>

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/guc.h"

#include "base/base.h"
#include "page/internal.h"

/* Model 0 stands for a quarter of shared_buffers, and each is twice the one before. */
#define PRESENT_MODEL 2

/*
 * The present model has a buffer for every USUAL_SHARE of the server's.  A small server
 * needs more than that for its figures to hold, and gets up to one for every MAX_SHARE.
 */
#define USUAL_SHARE 256
#define MAX_SHARE 8
#define ENOUGH_BUFFERS 512
#define MAX_BUFFERS 2048

/* With fewer misses in the present model, chance alone could move a ratio by 0.1. */
#define MIN_MISSES 256

/* The counts are halved once the present model has turned over so often, and hourly. */
#define TURNOVERS_PER_HALVING 64
#define SECONDS_PER_HALVING 3600

#define LOCK_NAME "BuffersSizing"

/* An index into Sizing.entries, whose first element is not used. */
typedef uint16 EntryId;

#define NO_ENTRY 0

StaticAssertDecl((MAX_BUFFERS >> PRESENT_MODEL << SIZING_MODELS) - 1 <= PG_UINT16_MAX,
				 "the models must have fewer buffers than there are entry IDs");

/* Four bits for each model: 0 if it lacks the page, or else the usage count plus 1. */
typedef uint32 Standings;

#define ONE_IN(model) ((Standings) 1 << 4 * (model))
#define ONE_IN_ALL ((Standings) 0x1111111)
#define STANDING_IN(standings, model) ((standings) >> 4 * (model) &0xF)
#define USED_ONCE 2
#define HOT (BM_MAX_USAGE_COUNT + 1)

typedef struct Entry
{
	uint64 page; /* the relation's hash, and the block */
	Standings standings;
	EntryId next; /* in its bucket, or among the free entries */
} Entry;

/* The lock protects every change, here and in the arrays. */
typedef struct Counts
{
	uint64 misses[SIZING_MODELS];
	time_t halved_at;
	uint32 hands[SIZING_MODELS];
	EntryId first_free;
} Counts;

static struct Sizing
{
	LWLock *lock;
	Counts *counts;
	Entry *entries;
	EntryId *buckets;
	EntryId *buffers; /* model N's begin at model_size(N) */
	uint32 smallest;  /* buffers in model 0 */
	uint32 length;    /* of each array */
} sizing;

bool track_sizing = true;
uint32 sizing_sample_limit;

#ifdef BUFFERS_TESTING
static int seconds_ahead;
#else
#define seconds_ahead 0
#endif

static uint32
model_size(int model)
{
	return sizing.smallest << model;
}

static Size
bytes_needed(void)
{
	int buffers = Max(NBuffers / USUAL_SHARE, Min(NBuffers / MAX_SHARE, ENOUGH_BUFFERS));

	/* At least 2, which leaves room for NO_ENTRY and for a page that is on its way in. */
	sizing.smallest = Max((uint32) Min(buffers, MAX_BUFFERS) >> PRESENT_MODEL, 2);
	sizing.length = model_size(SIZING_MODELS);
	return CACHELINEALIGN(sizeof(Counts)) +
		   sizing.length * (sizeof(Entry) + 2 * sizeof(EntryId));
}

static void
reserve(void)
{
	RequestAddinShmemSpace(bytes_needed());
	RequestNamedLWLockTranche(LOCK_NAME, 1);
}

static void
start_up(void)
{
	bool found;
	char *memory = ShmemInitStruct("buffers sizing", bytes_needed(), &found);

	sizing.lock = &GetNamedLWLockTranche(LOCK_NAME)->lock;
	sizing.counts = (void *) memory;
	sizing.entries = (void *) (memory + CACHELINEALIGN(sizeof(Counts)));
	sizing.buckets = (void *) (sizing.entries + sizing.length);
	sizing.buffers = sizing.buckets + sizing.length;
	sizing_sample_limit =
		(uint32) (((uint64) model_size(PRESENT_MODEL) << 32) / (uint32) NBuffers);
	if (found)
		return;
	memset(memory, 0, bytes_needed());
	sizing.counts->halved_at = time(NULL);
	for (uint32 id = 1; id < sizing.length; id++)
		sizing.entries[id].next = (EntryId) (id - 1);
	sizing.counts->first_free = (EntryId) (sizing.length - 1);
}

void
sizing_init(void)
{
	DefineCustomBoolVariable("buffers.track_sizing",
							 "Samples the pages that scans visit, for buffers.sizing.",
							 NULL, &track_sizing, true, PGC_SUSET, 0, NULL, NULL, NULL);
#ifdef BUFFERS_TESTING
	DefineCustomIntVariable("buffers.test_seconds_ahead", "Ages buffers.sizing.", NULL,
							&seconds_ahead, 0, 0, PG_INT32_MAX, PGC_USERSET,
							GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
#endif
	base_add_shared_memory(reserve, start_up);
}

static inline EntryId *
bucket_of(uint64 page)
{
	uint64 hash = page * UINT64CONST(0xD6E8FEB86659FD93) >> 32;

	return &sizing.buckets[hash * sizing.length >> 32];
}

/*
 * Returns a page's entry, or NO_ENTRY.  Without the lock, an entry can be reused under
 * us.  At worst one visit is then left out, or takes the lock when it need not.
 */
static inline EntryId
find_entry(uint64 page)
{
	const volatile Entry *entries = sizing.entries;
	EntryId id = *(const volatile EntryId *) bucket_of(page);

	for (uint32 steps = 0; id != NO_ENTRY && steps < sizing.length; steps++)
	{
		if (entries[id].page == page)
			return id;
		id = entries[id].next;
	}
	return NO_ENTRY;
}

static EntryId
add_entry(uint64 page)
{
	EntryId id = sizing.counts->first_free;

	BUFFERS_ASSERT(id != NO_ENTRY);
	sizing.counts->first_free = sizing.entries[id].next;
	sizing.entries[id] = (Entry){.page = page, .next = *bucket_of(page)};
	*bucket_of(page) = id;
	return id;
}

static void
remove_entry(EntryId id)
{
	Entry *entry = &sizing.entries[id];
	EntryId *link = bucket_of(entry->page);

	while (*link != id)
		link = &sizing.entries[*link].next;
	*link = entry->next;
	entry->next = sizing.counts->first_free;
	sizing.counts->first_free = id;
}

/* Puts a page in a model, in the first buffer that its clock sweep finds unused. */
static void
admit(int model, EntryId id)
{
	uint32 size = model_size(model);
	uint32 *hand = &sizing.counts->hands[model];
	EntryId *buffer;

	/* Each step lowers a usage count, so this ends. */
	do
	{
		buffer = &sizing.buffers[size + *hand];
		*hand = *hand + 1 < size ? *hand + 1 : 0;
		if (*buffer == NO_ENTRY)
			break;
		sizing.entries[*buffer].standings -= ONE_IN(model);
	} while (STANDING_IN(sizing.entries[*buffer].standings, model) != 0);

	if (*buffer != NO_ENTRY && sizing.entries[*buffer].standings == 0)
		remove_entry(*buffer);
	*buffer = id;
	sizing.entries[id].standings += USED_ONCE * ONE_IN(model);
}

/* Halves the counts as often as is due.  Caller holds the lock. */
static void
fade(void)
{
	Counts *counts = sizing.counts;
	time_t age = time(NULL) + seconds_ahead - counts->halved_at;
	time_t halvings = age / SECONDS_PER_HALVING;
	uint32 enough =
		Max(TURNOVERS_PER_HALVING * model_size(PRESENT_MODEL), 4 * MIN_MISSES);

	if (halvings > 0)
		counts->halved_at += halvings * SECONDS_PER_HALVING;
	else if (counts->misses[PRESENT_MODEL] >= enough)
		halvings = 1;
	else
		return;
	for (int model = 0; model < SIZING_MODELS; model++)
		counts->misses[model] >>= Min(halvings, 63);
}

/* Returns how many of the models, from the smallest on, would give this reader a ring. */
static int
models_with_ring(const Pages *pages)
{
	int model = 0;

	if (pages->is_bulk)
		return SIZING_MODELS;

	/* The server's rule is a table of over a quarter of shared_buffers. */
	while (model < SIZING_MODELS &&
		   pages->sequential_blocks > ((uint64) NBuffers << model >> PRESENT_MODEL) / 4)
		model++;
	return model;
}

/* Returns 1 for each model in which "standings" is less than "limits". */
static inline Standings
lower_than(Standings standings, Standings limits)
{
	return ~(standings + 8 * ONE_IN_ALL - limits) >> 3 & ONE_IN_ALL;
}

/* Returns 1 for each model that a visit would change, or miss in. */
static inline Standings
models_affected(Standings standings, int ringed)
{
	Standings with_ring = ONE_IN_ALL & (ONE_IN(ringed) - 1);

	return lower_than(standings, USED_ONCE * with_ring + HOT * (ONE_IN_ALL - with_ring));
}

/*
 * Shows a visit to every model.  A page that is read into a ring displaces nothing.
 * Caller holds the lock.
 */
static void
apply_visit(uint64 page, int ringed, bool was_read)
{
	EntryId id = find_entry(page);
	Standings standings = sizing.entries[id].standings;
	Standings missing = lower_than(standings, ONE_IN_ALL);

	/* What no model has, but the server did, came in by a write or some other way. */
	bool is_miss = was_read || id != NO_ENTRY;

	if (id != NO_ENTRY)
		sizing.entries[id].standings += models_affected(standings, ringed) - missing;
	else if (ringed < SIZING_MODELS)
		id = add_entry(page);
	for (; missing != 0; missing &= missing - 1)
	{
		int model = pg_rightmost_one_pos32(missing) / 4;

		sizing.counts->misses[model] += is_miss;
		if (model >= ringed)
			admit(model, id);
	}
}

/* Takes note of a visit to a sampled page.  Raises no error, and waits for nothing. */
pg_noinline void
sizing_note_sampled(const Pages *pages, BlockNumber block, bool was_read)
{
	uint64 page = (uint64) pages->key.hash << 32 | block;
	const volatile Entry *entry = &sizing.entries[find_entry(page)];
	Standings standings = entry->standings;
	int ringed;

	if (likely(standings == HOT * ONE_IN_ALL))
		return;
	ringed = models_with_ring(pages);
	if (models_affected(standings, ringed) == 0 ||
		(standings == 0 && ringed == SIZING_MODELS && !was_read) ||
		!LWLockConditionalAcquire(sizing.lock, LW_EXCLUSIVE))
		return;
	fade();
	apply_visit(page, ringed, was_read);
	LWLockRelease(sizing.lock);
}

/* Fills in one point for each model, from the smallest on. */
void
sizing_read(SizingPoint points[SIZING_MODELS])
{
	const uint64 *misses = sizing.counts->misses;

	LWLockAcquire(sizing.lock, LW_EXCLUSIVE);
	fade();
	for (int model = 0; model < SIZING_MODELS; model++)
		points[model] =
			(SizingPoint){.factor = (double) (1 << model) / (1 << PRESENT_MODEL),
						  .bytes = (uint64) NBuffers * BLCKSZ << model >> PRESENT_MODEL,
						  .is_known = misses[PRESENT_MODEL] >= MIN_MISSES,
						  .read_ratio = (double) misses[model] /
										(double) Max(misses[PRESENT_MODEL], 1)};
	LWLockRelease(sizing.lock);
}

/* Clears the counts.  The models keep their pages, as shared_buffers does. */
void
sizing_reset(void)
{
	LWLockAcquire(sizing.lock, LW_EXCLUSIVE);
	memset(sizing.counts->misses, 0, sizeof(sizing.counts->misses));
	sizing.counts->halved_at = time(NULL);
	LWLockRelease(sizing.lock);
}
