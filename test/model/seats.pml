/*
 * seats.pml
 *		One backend pins a frame through its seat, while two others evict that frame and
 *		take the seat off the list of those that an evictor reads.
 *
 * pool.pml assumes that an evictor sees every published slot.  This shows that it may
 * skip the seats that are not listed.  Names are those of src/pool/seat_list.c.  Whether a
 * seat looks idle is only a guess, so here any seat may be unlisted at any moment.
 *
 * Each WITHOUT_ macro takes one guard away, and must make the check fail.
 */

mtype = { UNLISTED, LISTED, LOCKED };

mtype standing = UNLISTED;
bool on_list; /* the seat's bit */
bool slot;

bool header_locked;
bool counted; /* a pin in the state word */
bool using;   /* the owner believes that it has a pin */

inline seat_unlist_if_empty()
{
#ifdef WITHOUT_SEAT_LOCK
	standing == LISTED;
#else
	d_step { standing == LISTED -> standing = LOCKED };
#endif
	if
#ifdef WITHOUT_EMPTY_CHECK
	:: true ->
#else
	:: !slot ->
#endif
#ifdef WITHOUT_CLEARING_FIRST
		standing = UNLISTED;
		on_list = false
#else
		on_list = false;
		standing = UNLISTED
#endif
	:: else -> standing = LISTED
	fi
}

/* Leaves "ok" set if evictors will read the seat for as long as it holds a pin. */
inline pool_list_seat()
{
	if
	:: standing == LISTED -> ok = true
#ifdef WITHOUT_YIELDING_TO_LOCK
	:: standing != LISTED ->
#else
	:: standing == LOCKED -> ok = false
	:: standing == UNLISTED ->
#endif
		on_list = true;
		standing = LISTED;
		ok = true
	fi
}

active proctype owner()
{
	bool ok;

	do
	::
#ifdef WITHOUT_PUBLISHING_FIRST
		pool_list_seat();
		slot = true;
#else
		slot = true;
		pool_list_seat();
#endif
		if
		:: d_step { ok && !header_locked -> using = true };
			assert(on_list);
			using = false;
			slot = false
		:: !ok || header_locked ->
			slot = false;
			d_step { counted = true; using = true };
			d_step { counted = false; using = false }
		fi
	:: seat_unlist_if_empty() /* as it exits; the seat's next backend carries on */
	od
}

active [2] proctype evictor()
{
	bool in_slot;

	do
	:: seat_unlist_if_empty()
	:: d_step { !header_locked && !counted -> header_locked = true };
		in_slot = on_list;
		in_slot = in_slot && slot;
		d_step {
			assert(in_slot || counted || !using);
			in_slot = false;
			header_locked = false
		}
	od
}
