/*
 * internal.h
 *		What the pool's files share with each other only.
 *
 * A "ref" is a counted pin with no record: nothing releases it on error, so its
 * holder raises none and processes no interrupt.
 */
#ifndef BUFFERS_POOL_INTERNAL_H
#define BUFFERS_POOL_INTERNAL_H

#include "pool/layout.h"

/* A relation's frames are spread over this many groups, by block number. */
#define INDEX_STRIPES 16

/* Says of a frame "in no slot" or "perhaps in one". */
#define SLOT_FILTER_WORDS 64
typedef struct SlotFilter
{
	uint64 words[SLOT_FILTER_WORDS];
} SlotFilter;

static inline bool
slot_filter_has(const SlotFilter *filter, FrameNo no)
{
	return (filter->words[(no / 64) % SLOT_FILTER_WORDS] >> (no % 64)) & 1;
}

typedef enum SweepEffort
{
	SWEEP_BRIEF,   /* a few steps; no interrupt, no error */
	SWEEP_PATIENT, /* until a frame is found or all are seen to be in use */
} SweepEffort;

#pragma GCC visibility push(hidden)

/* seat.c */
extern List *seats_verify(List *problems);

/* seat_list.c */
extern bool frame_in_slots(const Frame *frame);
extern void slots_summarize(SlotFilter *filter);
extern FrameNo *slots_collect(uint32 *count);
extern void seat_unlist_if_empty(uint32 number);
extern bool seat_is_lost(uint32 number);

/* pin.c */
extern void pins_init(void);
extern void pins_release_all(void);
extern void pin_reserve(void);
extern PoolPin pin_from_ref(Frame *frame);
extern PoolPin pin_make_counted(PoolPin pin);
extern bool frame_ref_if_mapped(Frame *frame);
extern void frame_unref(Frame *frame);
extern bool frame_claim(Frame *frame, FrameState state);

/* map.c */
extern Frame *map_ref(const PoolKey *key, BlockNumber block);
extern bool map_insert(const PoolKey *key, Frame *frame);
extern void map_remove(const PoolKey *key, Frame *frame);
extern bool map_contains(const PoolKey *key, const Frame *frame);
extern List *map_verify(List *problems);

/* relindex.c */
extern void relindex_insert(const PoolKey *key, Frame *frame);
extern void relindex_remove(const PoolKey *key, Frame *frame);
extern int relindex_list_database(uint32 bucket, uint32 source, uint32 database,
								  PoolRelation relations[], int max);
extern bool relindex_contains(const PoolKey *key, const Frame *frame);
extern List *relindex_verify(List *problems);

/* clock.c */
extern Frame *clock_take_frame(bool writable, SweepEffort effort, bool *dirty);
extern void clock_free_frame(Frame *frame);
extern List *clock_verify(List *problems);

/* io.c */
extern void io_wait(Frame *frame);
extern void io_end(Frame *frame, bool succeeded);

/* discard.c */
extern void frame_unlink(Frame *frame);

#pragma GCC visibility pop

/*
 * Reads the tag of a frame that we do not pin.  False if the frame is not
 * mapped, or was recycled meanwhile.
 */
static inline bool
frame_peek_tag(Frame *frame, FrameState state, PoolTag *tag)
{
	pg_read_barrier();
	*tag = frame->tag;
	pg_read_barrier();
	return state_same_page(state, frame_state(frame));
}

#endif
