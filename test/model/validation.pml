/*
 * validation.pml
 *		A reader validates an outdated copy, once, while the server gives the original's
 *		buffer to other pages and reads the original back in.  It must never succeed.
 *
 * The reader makes one load at a time, in the order of src/page/.  It may start at any
 * moment and stand still for any time; every replacement that overlaps it is counted.  The
 * other pages are the worst that there can be: each field of their headers may equal the
 * copy's.  WITH_WHOLE_TAGS, that is all.
 *
 * In truth a tag takes several loads too, and two pages can each supply half of the
 * original's.  Three replacements are then still too few, given that the change moved the
 * LSN, and that pages which one WAL record stamped with one LSN are of one relation.
 *
 * Each WITHOUT_ macro takes one guard away, and must make the check fail.  Two of them
 * show what the second reading buys: it takes four replacements with it, two without.
 */

#if defined(WITHOUT_RARITY_OF_FOUR_REPLACEMENTS)
#define REPLACEMENTS 4
#elif defined(WITHOUT_SECOND_READING)
#define REPLACEMENTS 2
#else
#define REPLACEMENTS 3
#endif

/* A bit is set where a word equals the one that the reader hopes for. */
#define RELATION 1
#define BLOCK 2
#define ORIGINAL (RELATION | BLOCK)

#define LSN 1
#define HOLE 2
#define FLAGS 4
#define AS_COPIED (LSN | HOLE | FLAGS)

/* The server's buffer */
byte tag = ORIGINAL;
byte header = AS_COPIED;
bool valid = true;
bool header_locked;
bool content_locked;

bool outdated; /* a writer has locked the original, or has changed it */
bool replacing;
bool reading;
byte replacements;

#define store(word, from, part) word = (word & ~(part)) | (from & (part))

inline store_header(from)
{
	store(header, from, LSN);
	store(header, from, HOLE);
	store(header, from, FLAGS)
}

inline store_tag(from)
{
	header_locked = true;
#ifdef WITH_WHOLE_TAGS
	tag = from;
#else
	store(tag, from, RELATION);
	store(tag, from, BLOCK);
#endif
	d_step { valid = false; header_locked = false }
}

active proctype server()
{
	byte changed; /* the original's header from now on */
	byte next_tag;
	byte next_header;

	select(changed : 0 .. 6);
#if !defined(WITH_WHOLE_TAGS) && !defined(WITHOUT_NEW_LSN)
	changed = changed & ~LSN;
#endif
	d_step { content_locked = true; outdated = true };
	store_header(changed);
	content_locked = false;

end:
	do
	:: d_step {
			replacements < REPLACEMENTS ->
			replacing = true;
			replacements = replacements + reading
		};
		atomic {
			select(next_tag : 0 .. 3);
			if
			:: next_tag == ORIGINAL -> next_header = changed
			:: else -> select(next_header : 0 .. 7)
			fi;
#if !defined(WITH_WHOLE_TAGS) && !defined(WITHOUT_ONE_RELATION_PER_LSN)
			next_header = next_header & ((next_tag & RELATION) -> AS_COPIED : ~LSN)
#endif
		};
		if
		:: store_tag(0) /* from 16 on, the old tag is cleared first */
		:: skip
		fi;
		store_tag(next_tag);
		store_header(next_header);
		d_step { valid = true; replacing = false; next_tag = 0; next_header = 0 }
	od
}

/* One load.  If it sees anything else, the reader asks the server. */
#define expect(condition) if :: (condition) :: else -> goto refused fi

inline read_tag()
{
#ifdef WITH_WHOLE_TAGS
	expect(tag == ORIGINAL)
#else
	expect(tag & RELATION);
	expect(tag & BLOCK)
#endif
}

inline read_state()
{
#if defined(WITHOUT_VALID_CHECK)
	expect(!header_locked)
#elif defined(WITHOUT_HEADER_LOCK_CHECK)
	expect(valid)
#else
	expect(valid && !header_locked)
#endif
}

inline read_header()
{
	expect(header & LSN);
	expect(header & HOLE);
	expect(header & FLAGS)
}

active proctype reader()
{
	d_step { outdated -> reading = true; replacements = replacing };
	read_tag();
	read_state();
#ifndef WITHOUT_CONTENT_LOCK_CHECK
	expect(!content_locked);
#endif
	read_header();
	read_tag();
#ifndef WITHOUT_SECOND_READING
	read_state();
	read_header();
#ifndef WITHOUT_LAST_TAG
	read_tag();
#endif
#endif
	assert(false);
refused:
	skip
}
