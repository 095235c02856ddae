/*
 * pool.pml
 *		Three backends pin, load, evict, drop and free one frame, for ever, in any order.
 *
 * Each inline stands for the C function of the same name in src/pool/.  A d_step is
 * one atomic instruction, a compare-and-swap loop, or a section under a mapping lock.
 *
 * A plain store to a pin slot waits in its backend's store buffer until the next
 * atomic instruction, or until any earlier moment.  Loads stay in order, as the read
 * barriers in the code make them.  pool_find() may return any frame, so it is left out,
 * as are usage counts, dirty pages and the free list's links.  Every seat is read; seats.pml
 * shows that some may be skipped.
 *
 * Each WITHOUT_ macro takes one guard away, and must make the check fail.
 */

#define BACKENDS 3

/* The state word */
#define PINS 7
#define LOCKED 8
#define FREE 16
#define MAPPED 32
#define VALID 64
#define RETIRED 128
#define IO 256
#define PRIVATE 1
#define has(flags) ((state & (flags)) != 0)

/* Readers want one page; loaders bring in that one or another. */
#define WANTED 1
#define OTHER 0

short state = MAPPED | VALID;
bit tag = WANTED;
bit contents = WANTED;
bool linked = true; /* in the mapping and the relation index */
bool on_free_list;
bool slot[BACKENDS];     /* as other backends see it */
bool own_slot[BACKENDS]; /* as its backend does; differs while a store is buffered */

/* For the assertions, and in place of the generation: one bit per backend. */
byte busy;    /* inside an operation */
byte using;   /* believes that it has a pin */
byte sighted; /* saw the frame mapped, in its present generation */
bool owned;   /* somebody believes that the frame is theirs alone */
#define ME (1 << _pid)

#define drain(backend) slot[backend] = own_slot[backend]

inline take_ownership()
{
	assert(!owned && using == 0);
	owned = true
}

inline frame_unlink()
{
	d_step { assert(linked && !has(MAPPED)); linked = false }
}

inline clock_free_frame()
{
	d_step { drain(_pid); assert(owned && !linked && (state & PINS) == 1); state = FREE };
	d_step { assert(!on_free_list); on_free_list = true; owned = false }
}

/* Only a reader can tell when a buffered store arrived, so the choice is made here. */
inline frame_in_slots()
{
	do
	:: atomic {
		   seat < BACKENDS && !in_slot ->
		   if
		   :: drain(seat)
		   :: skip
		   fi;
		   in_slot = slot[seat];
		   seat++
	   }
	:: else -> break
	od;
	seat = 0
}

/* The caller's read of the state and the first exchange count as one step. */
inline frame_claim(eligible)
{
	if
	:: d_step { eligible -> drain(_pid); seen = state; state = state | LOCKED };
#ifndef WITHOUT_SLOT_SCAN
		frame_in_slots();
#endif
		d_step {
#ifdef WITHOUT_SECOND_EXCHANGE
			ok = !in_slot;
#else
			ok = !in_slot && state == (seen | LOCKED);
#endif
			in_slot = false;
			if
			:: ok -> state = PRIVATE; take_ownership(); seen = seen & MAPPED
			:: else -> seen = 0
			fi
		};
		if
		:: ok
		:: d_step { !ok -> assert(has(LOCKED)); state = state & ~LOCKED }
		fi
	:: ok = false
	fi
}

/* Both ways to unpin end here. */
inline pool_free_if_unpinned()
{
	frame_claim((state & (RETIRED | LOCKED | PINS)) == RETIRED);
	if
	:: d_step { ok -> ok = false }; clock_free_frame()
	:: else
	fi
}

inline frame_unref()
{
	d_step { drain(_pid); assert(has(PINS)); using = using & ~ME; state-- }
}

inline pool_clear_slot()
{
	d_step { using = using & ~ME; own_slot[_pid] = false }
}

inline use_page()
{
	assert(contents == WANTED && tag == WANTED && !owned && !has(FREE))
}

inline retire()
{
	drain(_pid);
	state = ((state & ~(MAPPED | VALID)) | RETIRED) + 1
}

inline compare_tag()
{
#ifdef WITHOUT_TAG_CHECK
	skip;
#else
	ok = ok && tag == WANTED;
#endif
	using = using | (ok -> ME : 0)
}

inline pool_pin_frame()
{
#ifdef WITHOUT_RECHECK
	d_step { ok = (state & (VALID | LOCKED)) == VALID };
#endif
	d_step {
		drain(_pid);
		own_slot[_pid] = true;
#ifndef WITHOUT_BARRIER
		drain(_pid)
#endif
	};
#if defined(WITHOUT_LOCK_CHECK)
	ok = has(VALID);
#elif !defined(WITHOUT_RECHECK)
	ok = (state & (VALID | LOCKED)) == VALID;
#endif
	d_step { compare_tag() };
	if
	:: d_step { ok -> ok = false; use_page() };
		if
		:: pool_clear_slot()
		:: /* pin_make_counted() */
			d_step { drain(_pid); state++ };
			own_slot[_pid] = false;
			use_page();
			frame_unref()
		fi
	:: else -> pool_clear_slot()
	fi
}

inline pool_pin_counted()
{
	d_step { has(MAPPED) -> drain(_pid); state++ };
	ok = has(VALID);
	d_step { compare_tag() };
	d_step {
		if
		:: ok -> ok = false; use_page()
		:: else
		fi
	};
	frame_unref()
}

/* Leaves "ok" set if the frame is ours. */
inline clock_take_frame()
{
	if
	:: d_step { on_free_list -> drain(_pid); on_free_list = false; take_ownership() };
		d_step { assert(state == FREE); state = PRIVATE; ok = true }
	:: frame_claim(!has(PINS | FREE | LOCKED));
		if
		:: d_step { seen == MAPPED -> seen = 0 }; frame_unlink()
		:: else
		fi
	fi
}

/* begin_load(), the source's fill, and io_end() */
inline load()
{
	atomic {
		ok = false;
		if
		:: tag = WANTED
		:: tag = OTHER
		fi
	};
	d_step {
		drain(_pid);
		assert(state == PRIVATE && !linked);
		state = state | MAPPED | IO;
		linked = true;
		owned = false;
		using = using | ME;
#ifndef WITHOUT_GENERATION
		sighted = 0
#endif
	};
	if
	:: contents = tag;
		d_step { state = (state & ~IO) | (has(MAPPED) -> VALID : 0) }
	:: /* The fill failed. */
		if
		:: d_step { has(MAPPED) -> retire() }; frame_unlink(); state--
		:: !has(MAPPED)
		fi;
		state = state & ~IO
	fi;
	frame_unref()
}

inline pool_discard()
{
	d_step { has(MAPPED) && tag == WANTED -> sighted = sighted | ME };
	d_step {
		ok = has(MAPPED) && (sighted & ME) != 0;
		sighted = sighted & ~ME;
		if
		:: ok -> assert(tag == WANTED); retire()
		:: else
		fi
	};
	if
	:: d_step { ok -> ok = false };
		frame_unlink();

		/* release_retired() */
#ifndef WITHOUT_SLOT_FILTER
		frame_in_slots();
#endif
		if
		:: d_step { !in_slot && (state & (LOCKED | PINS)) == 1 -> take_ownership() };
			clock_free_frame()
		:: d_step { in_slot || (state & (LOCKED | PINS)) != 1 -> in_slot = false };
			frame_unref()
		fi
	:: else
	fi
}

/* With every backend idle, nothing is left pinned, locked or out of the clock's reach. */
inline check_at_rest()
{
	assert(busy != 0 ||
		   (!owned && on_free_list == (state == FREE) && linked == has(MAPPED) &&
			(state == FREE || state == (MAPPED | VALID) || state == RETIRED)))
}

active [BACKENDS] proctype backend()
{
	short seen;
	byte seat;
	bool in_slot;
	bool ok;

	do
	:: busy = busy | ME;
		if
		:: pool_pin_frame()
		:: pool_pin_counted()
		:: pool_discard()
		:: clock_take_frame();
			if
			:: ok -> load()
			:: d_step { ok -> ok = false }; clock_free_frame() /* another loader won */
			:: else
			fi
		fi;
		pool_free_if_unpinned();
		d_step { busy = busy & ~ME; check_at_rest() }
	od
}
