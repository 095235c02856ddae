/*
 * slow_reads.c
 *		Learns from the time that reads take whether read-ahead would pay.
 *
 * Advice costs a system call, which is wasted on a page in the kernel's cache.  Good
 * advice makes reads fast, so it cannot depend on their staying slow.  Instead, two slow
 * reads in a row allow a fixed amount of it, and one more renews that as it runs out.
 *
 * A timer may span other work, and a process can lose its processor.  So the read that
 * decides must also have put the process to sleep.  Asking for that is a system call too,
 * which only a first slow read is worth.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "utils/guc.h"

#include "compat/settings.h"
#include "page/slow_reads.h"

/* Several times a copy from the kernel's cache, and less than any disk takes. */
#define SLOW_MICROSECONDS 25

#define FULL_ALLOWANCE 512

/* So many timers look at the clock after one has seen a read. */
#define TIMERS_AFTER_READ 16

/*
 * The clock costs 1% of a read from the kernel's cache.  After so many fast reads without
 * advice, up to MAX_UNTIMED timers in a row do without it.  That number keeps changing,
 * so that they do not fall into step with a plan's turns between an index and its table.
 */
#define ENOUGH_FAST_READS 64
#define MAX_UNTIMED 7

int read_ahead_allowance;
int timers_to_clock;

static bool last_read_was_slow;
static uint64 fast_reads;
static uint64 timers_untimed;

#ifdef BUFFERS_TESTING
static bool all_reads_are_slow;
#else
#define all_reads_are_slow false
#endif

void
slow_reads_init(void)
{
#ifdef BUFFERS_TESTING
	DefineCustomBoolVariable("buffers.test_slow_reads", "Takes every read to be slow.",
							 NULL, &all_reads_are_slow, false, PGC_USERSET,
							 GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
#endif
}

static long
count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

/* Has a timer look at the clock as often as is due, even if nothing was read lately. */
void
read_timer_start_clock(ReadTimer *timer)
{
	bool may_decide = read_ahead_allowance > 0 ? read_ahead_allowance < FULL_ALLOWANCE / 2
											   : last_read_was_slow;

	timers_to_clock -= timers_to_clock > 0;
	timer->has_clock = timers_untimed == 0;
	if (!timer->has_clock)
	{
		timers_untimed--;
		return;
	}
	timer->sleeps = may_decide ? count_sleeps() : -1;
	INSTR_TIME_SET_CURRENT(timer->start);
}

/* Notes that so many pages have been read since the timer started. */
void
read_timer_judge(const ReadTimer *timer, int64 reads)
{
	bool is_proven = all_reads_are_slow;
	instr_time taken;

	timers_to_clock = TIMERS_AFTER_READ;
	if (timer->has_clock)
	{
		INSTR_TIME_SET_CURRENT(taken);
		INSTR_TIME_SUBTRACT(taken, timer->start);
		last_read_was_slow =
			(int64) INSTR_TIME_GET_MICROSEC(taken) >= SLOW_MICROSECONDS * reads;
		fast_reads = last_read_was_slow || reads_are_slow() ? 0 : fast_reads + 1;
		timers_untimed =
			fast_reads < ENOUGH_FAST_READS ? 0 : fast_reads % (MAX_UNTIMED + 1);
		if (last_read_was_slow && timer->sleeps >= 0)
		{
			last_read_was_slow = false;
			is_proven |= count_sleeps() != timer->sleeps;
		}
	}

	/* Direct I/O would not find what the kernel has read. */
	if (is_proven && !compat_reads_directly())
		read_ahead_allowance = FULL_ALLOWANCE;
}
