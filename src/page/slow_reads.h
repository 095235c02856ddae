/*
 * slow_reads.h
 *		Whether this backend's reads wait for a disk, so that read-ahead pays.
 */
#ifndef BUFFERS_PAGE_SLOW_READS_H
#define BUFFERS_PAGE_SLOW_READS_H

#include "executor/instrument.h"
#include "portability/instr_time.h"

/* Times the reads that the server makes between two moments. */
typedef struct ReadTimer
{
	int64 reads; /* server_reads() at the start */
	bool has_clock;
	instr_time start;
	long sleeps; /* the process's count at the start, or negative */
} ReadTimer;

#pragma GCC visibility push(hidden)

extern int read_ahead_allowance; /* each key and each piece of advice takes one */
extern int timers_to_clock;      /* positive if the server has read pages lately */

extern void slow_reads_init(void);
extern void read_timer_start_clock(ReadTimer *timer);
extern void read_timer_judge(const ReadTimer *timer, int64 reads);

#pragma GCC visibility pop

/* How many pages the server has read into its buffers for this backend. */
static inline int64
server_reads(void)
{
	return pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read;
}

static pg_attribute_always_inline bool
reads_are_slow(void)
{
	return unlikely(read_ahead_allowance > 0);
}

/* While all pages are in shared_buffers, a timer does not look at the clock. */
static pg_attribute_always_inline void
read_timer_start(ReadTimer *timer)
{
	timer->reads = server_reads();
	timer->has_clock = false;
	if (unlikely(timers_to_clock > 0))
		read_timer_start_clock(timer);
}

static pg_attribute_always_inline void
read_timer_stop(const ReadTimer *timer)
{
	if (unlikely(server_reads() != timer->reads))
		read_timer_judge(timer, server_reads() - timer->reads);
}

#endif
