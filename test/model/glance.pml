/*
 * glance.pml
 *		A reader glances at a pinned page, a load at a time, while writers change it.  What
 *		it accepts must be what a share lock could have shown.
 *
 * A writer changes a line pointer, a tuple and the LSN under its lock, in any order.  Each
 * WITHOUT_ macro takes one guard away, and must make the check fail.
 */

#define WRITERS 3

bool locked;
byte lsn;
byte line_pointer;
byte tuple;

active proctype writers()
{
	byte change = 1;

	do
	:: change <= WRITERS ->
		locked = true;
		do
		:: line_pointer != change -> line_pointer = change
		:: tuple != change -> tuple = change
		:: lsn != change -> lsn = change
		:: else -> break
		od;
		locked = false;
		change++
	:: else -> break
	od
}

/* One load.  If it sees anything else, the reader takes the lock. */
#define expect(condition) if :: (condition) :: else -> goto refused fi

active proctype reader()
{
	byte seen_lsn;
	byte seen_pointer;
	byte seen_tuple;

	seen_lsn = lsn;
#ifndef WITHOUT_FIRST_LOCK_CHECK
	expect(!locked);
#endif
	seen_pointer = line_pointer;
	seen_tuple = tuple;
#ifndef WITHOUT_LAST_LOCK_CHECK
	expect(!locked);
#endif
#ifndef WITHOUT_LSN_CHECK
	expect(lsn == seen_lsn);
#endif
	assert(seen_pointer == seen_tuple);
refused:
	skip
}
