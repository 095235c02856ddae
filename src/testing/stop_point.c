/*
 * stop_point.c
 *		Pauses a backend in a dangerous window, for as long as a test wants.
 *
 * "buffers.stop_at" lists the points at which this backend is to stop, once each and
 * in that order; "name:3" means the third time that it gets there.  A stopped backend
 * creates the file "stopped.<pid>.<name>" in the data directory, and goes on when the
 * file is removed.  That takes no lock, memory or latch, and processes no interrupt,
 * so a point can stand anywhere and changes nothing but timing.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/pmsignal.h"
#include "utils/guc.h"

#include "testing/hooks.h"

#define POLL_MICROSECONDS 1000
#define SEPARATORS ", "

static char *stop_at_setting;

/* What is left of the setting, and the arrivals so far at its first point. */
static const char *itinerary = "";
static long arrivals;

static void
arm(const char *value, void *extra)
{
	itinerary = value + strspn(value, SEPARATORS);
	arrivals = 0;
}

static void
wait_for_release(const char *name)
{
	int saved_errno = errno;
	char path[MAXPGPATH];
	int file;

	snprintf(path, sizeof(path), "stopped.%d.%s", MyProcPid, name);
	file = open(path, O_CREAT | O_WRONLY, S_IRUSR | S_IWUSR);
	if (file >= 0)
		close(file);
	while (access(path, F_OK) == 0 && PostmasterIsAlive())
		pg_usleep(POLL_MICROSECONDS);
	errno = saved_errno;
}

void
stop_point(const char *name)
{
	size_t length;

	if (likely(*itinerary == '\0'))
		return;
	length = strcspn(itinerary, SEPARATORS ":");
	if (length != strlen(name) || strncmp(itinerary, name, length) != 0)
		return;
	if (itinerary[length] == ':' && ++arrivals < strtol(itinerary + length + 1, NULL, 10))
		return;
	arm(itinerary + strcspn(itinerary, SEPARATORS), NULL);
	wait_for_release(name);
}

void
testing_init(void)
{
	DefineCustomStringVariable("buffers.stop_at",
							   "Lists the stop points at which this backend will pause.",
							   NULL, &stop_at_setting, "", PGC_SUSET,
							   GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, arm, NULL);
}
