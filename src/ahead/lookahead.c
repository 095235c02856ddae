/*
 * lookahead.c
 *		Keeps the reads of a window of searches under way, ahead of the one that runs.
 *
 *		  head                    searched                 tail
 *		| running | rows advised  | leaf advised           |
 *
 * Keys come in at the tail, several at a time, and descend in step, so that even inner
 * pages are read together.  Nearer the head their leaves have arrived, and name the rows.
 * Each of the two parts has at most effective_io_concurrency pages under way.
 *
 * Nothing tells for certain that a key will be searched for, or how many of its rows are
 * wanted.  So as a search leaves the window, we look whether its pages have come into the
 * server's buffers.  If they have the window grows, and if not it shrinks, or closes.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "ahead/internal.h"
#include "testing/hooks.h"

#define MAX_DISTANCE 64
#define MAX_LEVELS 8

/* The scan reads ahead for a key's later rows itself. */
#define MAX_ROWS 16

/* A window is closed while it has wasted more than a page for so many that were read. */
#define READS_PER_WASTED_PAGE 16

/* The window has room for so many times effective_io_concurrency. */
#define WINDOW_FACTOR 4

/* After so many keys that needed no read, the next are passed over, ever more of them. */
#define IDLE_KEYS 32
#define MAX_REST 4096

/* With so many keys on each page in turn, the kernel reads ahead better than we. */
#define DENSE_KEYS 4

typedef struct Search
{
	NullableDatum *key;
	uint32 fed;        /* the columns of the key that came from the feed, a bit each */
	BlockNumber block; /* where its descent has come to, or P_NONE */
	bool is_on_leaf;
	bool leaf_is_advised;
	int pages_advised; /* of the table */
	BlockNumber last_advised;
	int nrows;
	ItemPointerData rows[MAX_ROWS];
} Search;

/* The page that the last key led to, in the index or in the table. */
typedef struct Trail
{
	BlockNumber block;
	int keys;
} Trail;

struct Lookahead
{
	LookaheadOptions options;
	List *bounds;
	Pages table;
	int16 lengths[INDEX_MAX_KEYS];
	bool by_value[INDEX_MAX_KEYS];
	MemoryContext memory;

	/* Positions only grow, and wrap around in "window". */
	Search *window;
	int distance;
	int64 head;
	int64 searched;
	int64 tail;
	int64 arrived;       /* the searches before this one have their rows' pages */
	int pages_under_way; /* of the table */
	Trail leaves;
	Trail rows;

	/* What experience allows. */
	int width;
	int rows_per_key;
	int64 searches;
	int64 reads_at_start;
	int64 used; /* advised pages */
	int64 wasted;
	int idle;
	int rest;
	int rest_left;

	Searcher searcher;
};

static Search *
search_at(const Lookahead *lookahead, int64 position)
{
	return &lookahead->window[position % (WINDOW_FACTOR * lookahead->distance + 1)];
}

/* Call this before each use of a Lookahead whose relations have been closed meanwhile. */
void
lookahead_reopen(Lookahead *lookahead, Relation index, Relation table)
{
	lookahead->searcher.pages = pages_open_for_advice(index);
	lookahead->searcher.image.block = InvalidBlockNumber;
	lookahead->table = pages_open_for_advice(table);
}

/*
 * Returns a Lookahead in the current memory context, or NULL if it could not help.  The
 * index is a B-tree.
 */
Lookahead *
lookahead_open(Relation index, Relation table, const KeyShape *shape,
			   LookaheadOptions options)
{
	Lookahead *lookahead = palloc0(sizeof(Lookahead));

	lookahead_reopen(lookahead, index, table);
	lookahead->distance =
		Min(pages_advice_distance(&lookahead->searcher.pages), MAX_DISTANCE);
	if (lookahead->distance == 0 || !searcher_init(&lookahead->searcher, index, shape))
	{
		pfree(lookahead);
		return NULL;
	}
	for (int i = 0; i < shape->ncolumns; i++)
		get_typlenbyval(shape->types[i], &lookahead->lengths[i], &lookahead->by_value[i]);
	lookahead->options = options;
	lookahead->bounds = options.is_routed ? partition_bounds(table) : NIL;
	lookahead->memory = CurrentMemoryContext;
	lookahead->window =
		palloc(sizeof(Search) * (Size) (WINDOW_FACTOR * lookahead->distance + 1));
	lookahead->width = 1;
	lookahead->rows_per_key = options.wants_one_row ? 1 : MAX_ROWS;
	lookahead->reads_at_start = server_reads();
	return lookahead;
}

/* Can the key be searched for and compared, as it is? */
static bool
key_is_usable(const Lookahead *lookahead, const NullableDatum *key)
{
	const KeyShape *shape = &lookahead->searcher.shape;

	for (int i = 0; i < shape->ncolumns; i++)
		if ((key[i].isnull && !shape->has_nulls) ||
			!value_is_plain(key[i], lookahead->lengths[i]))
			return false;
	return true;
}

/* Do two keys have the same bytes in these columns? */
static bool
keys_match(const Lookahead *lookahead, const NullableDatum *a, const NullableDatum *b,
		   uint32 columns)
{
	for (int i = 0; i < lookahead->searcher.shape.ncolumns; i++)
		if ((columns >> i & 1) &&
			(a[i].isnull || b[i].isnull
				 ? a[i].isnull != b[i].isnull
				 : !datum_image_eq(a[i].value, b[i].value, lookahead->by_value[i],
								   lookahead->lengths[i])))
			return false;
	return true;
}

static void
push_key(Lookahead *lookahead, const NullableDatum *key, uint32 fed)
{
	MemoryContext caller = MemoryContextSwitchTo(lookahead->memory);
	int ncolumns = lookahead->searcher.shape.ncolumns;
	NullableDatum *copy = palloc(sizeof(NullableDatum) * (Size) ncolumns);

	for (int i = 0; i < ncolumns; i++)
	{
		copy[i] = key[i];
		if (!key[i].isnull)
			copy[i].value =
				datumCopy(key[i].value, lookahead->by_value[i], lookahead->lengths[i]);
	}
	*search_at(lookahead, lookahead->tail++) = (Search){.key = copy, .fed = fed};
	MemoryContextSwitchTo(caller);
}

static void
pop_key(Lookahead *lookahead)
{
	Search *search = search_at(lookahead, lookahead->head++);

	lookahead->searched = Max(lookahead->searched, lookahead->head);
	if (lookahead->arrived < lookahead->head)
	{
		lookahead->arrived = lookahead->head;
		lookahead->pages_under_way -= search->pages_advised;
	}
	for (int i = 0; i < lookahead->searcher.shape.ncolumns; i++)
		if (!lookahead->by_value[i] && !search->key[i].isnull)
			pfree(DatumGetPointer(search->key[i].value));
	pfree(search->key);
}

/* Takes the head out of the window, and learns from what has become of its pages. */
static void
retire(Lookahead *lookahead, bool has_run)
{
	const Search *search = search_at(lookahead, lookahead->head);
	bool leaf_is_wasted = search->leaf_is_advised &&
						  !pages_have_buffer(&lookahead->searcher.pages, search->block);
	bool rows_are_wasted = search->pages_advised > 0 &&
						   !pages_have_buffer(&lookahead->table, search->last_advised);

	lookahead->wasted += leaf_is_wasted + (rows_are_wasted ? search->pages_advised : 0);
	lookahead->used += (search->leaf_is_advised && !leaf_is_wasted) +
					   (rows_are_wasted ? 0 : search->pages_advised);
	if (leaf_is_wasted || (rows_are_wasted && !has_run))
		lookahead->width = (lookahead->width + 1) / 2;
	else if (has_run)
		lookahead->width = Min(lookahead->width + 3, WINDOW_FACTOR * lookahead->distance);

	if (has_run && rows_are_wasted)
		lookahead->rows_per_key = Min(lookahead->rows_per_key, search->nrows / 2);
	else if (has_run && search->nrows >= lookahead->rows_per_key &&
			 lookahead->wasted * READS_PER_WASTED_PAGE <= lookahead->searches)
		lookahead->rows_per_key = Min(lookahead->rows_per_key + 1,
									  lookahead->options.wants_one_row ? 1 : MAX_ROWS);
	pop_key(lookahead);
}

/* Gives the feed's next key for this index, and returns its bits as in a Search. */
static uint32
next_key(Lookahead *lookahead, const NullableDatum *present, NullableDatum *key)
{
	const KeyShape *shape = &lookahead->searcher.shape;
	Feed *feed = lookahead->options.feed;

	for (int tries = 0; feed->advance(feed); tries++)
	{
		uint32 fed = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < shape->ncolumns; i++)
			if (feed->column(feed, shape->columns[i], &key[i]))
				fed |= 1U << i;
			else
				key[i] = present[i];
		if (fed == 0)
			break;
		if (key_is_usable(lookahead, key) &&
			conditions_may_hold(lookahead->bounds, feed, NULL))
			return fed;
		if (tries > MAX_REST && feed->restart != NULL)
			break;
	}
	return 0;
}

/* Brings the feed to the row that has the present key. */
static void
restart_feed(Lookahead *lookahead, const NullableDatum *present)
{
	Feed *feed = lookahead->options.feed;
	NullableDatum key[INDEX_MAX_KEYS];
	uint32 fed;

	if (feed->restart != NULL)
	{
		feed->restart(feed);
		return;
	}
	feed->is_seeking = true;
	while ((fed = next_key(lookahead, present, key)) != 0)
		if (keys_match(lookahead, key, present, fed))
			break;
	feed->is_seeking = false;
}

static bool
advise(Lookahead *lookahead, Pages *pages, Trail *trail, BlockNumber block)
{
	bool is_dense = trail->keys >= DENSE_KEYS && block - trail->block <= 2;

	if (block == trail->block && trail->keys++ > 0)
		return false;
	*trail = (Trail){.block = block, .keys = 1};
	if (is_dense || !pages_advise(pages, block))
		return false;
	lookahead->idle = lookahead->rest = 0;
	return true;
}

/* Takes the searches from "first" on down the tree, a level at a time. */
static void
descend(Lookahead *lookahead, int64 first)
{
	Searcher *searcher = &lookahead->searcher;
	BlockNumber root = first < lookahead->tail ? search_root(searcher) : P_NONE;
	bool goes_on = root != P_NONE;

	for (int depth = 0; depth < MAX_LEVELS && goes_on; depth++)
	{
		goes_on = false;
		for (int64 position = first; position < lookahead->tail; position++)
		{
			Search *search = search_at(lookahead, position);

			if (search->is_on_leaf || (depth > 0 && search->block == P_NONE))
				continue;
			search->block = search_child(searcher, depth > 0 ? search->block : root,
										 search->key, &search->is_on_leaf);
			if (search->block == P_NONE)
				search->is_on_leaf = false;
			else if (search->is_on_leaf)
				search->leaf_is_advised = advise(lookahead, &searcher->pages,
												 &lookahead->leaves, search->block);
			else
			{
				pages_advise(&searcher->pages, search->block);
				goes_on = true;
			}
		}
	}
}

static bool
has_wasted_too_much(const Lookahead *lookahead)
{
	int64 reads = server_reads() - lookahead->reads_at_start;

	return lookahead->wasted * READS_PER_WASTED_PAGE >
		   Min(reads, lookahead->searches) + 2 * lookahead->used;
}

/* How many searches may follow the head. */
static int64
allowed_width(const Lookahead *lookahead)
{
	const LookaheadOptions *options = &lookahead->options;
	int64 left = options->limit - lookahead->searches;
	int64 width = lookahead->width;

	if (options->feed == NULL || has_wasted_too_much(lookahead))
		return 0;
	if (options->is_sure && !options->feed->has_doubts && lookahead->wasted == 0)
		width = (int64) WINDOW_FACTOR * lookahead->distance;
	return options->limit > 0 ? Min(width, Max(left, -left / 4)) : width;
}

/* Adds keys to the window, if it has room for a burst, and descends from "first" on. */
static void
widen(Lookahead *lookahead, int64 first)
{
	NullableDatum key[INDEX_MAX_KEYS];
	uint32 fed;

	if (lookahead->tail - lookahead->searched <= (lookahead->distance + 1) / 2)
		for (int tries = 0; tries < 4 * lookahead->distance &&
							lookahead->tail - lookahead->searched < lookahead->distance &&
							lookahead->tail - lookahead->head <= allowed_width(lookahead);
			 tries++)
		{
			const NullableDatum *last = search_at(lookahead, lookahead->tail - 1)->key;

			if ((fed = next_key(lookahead, last, key)) == 0)
				break;
			if (!keys_match(lookahead, key, last, fed))
				push_key(lookahead, key, fed);
		}

	/* A search that is about to run gains only from company. */
	if (lookahead->tail - lookahead->head > 1 || lookahead->options.feed == NULL)
		descend(lookahead, first);
}

/* Reads the nearest leaves that have been advised, and advises their rows' pages. */
static void
advise_rows(Lookahead *lookahead)
{
	int distance = Min(pages_advice_distance(&lookahead->table), MAX_DISTANCE);

	while (lookahead->searched < lookahead->tail &&
		   lookahead->pages_under_way < distance &&
		   lookahead->searched - lookahead->arrived <= lookahead->distance)
	{
		Search *search = search_at(lookahead, lookahead->searched);
		int room = Min(lookahead->rows_per_key, distance);

		if (search->is_on_leaf && room > 0)
			search->nrows = search_rows(&lookahead->searcher, search->block, search->key,
										search->rows, room);
		if (lookahead->pages_under_way + search->nrows > distance)
			break;
		for (int i = 0; i < search->nrows; i++)
		{
			BlockNumber block = ItemPointerGetBlockNumberNoCheck(&search->rows[i]);

			if (i > 0 && block == lookahead->rows.block)
				continue;
			if (advise(lookahead, &lookahead->table, &lookahead->rows, block))
			{
				search->last_advised = block;
				search->pages_advised++;
			}
		}
		lookahead->pages_under_way += search->pages_advised;
		lookahead->searched++;
	}
}

/* Counts a search, and says whether the index has needed too few reads to bother. */
static bool
is_resting(Lookahead *lookahead)
{
	lookahead->searches++;
	if (lookahead->rest_left == 0 &&
		++lookahead->idle > IDLE_KEYS + 2 * lookahead->distance)
	{
		lookahead->rest_left = lookahead->rest =
			Min(2 * lookahead->rest + IDLE_KEYS, MAX_REST);
		lookahead->idle = IDLE_KEYS;
	}
	if (lookahead->rest_left == 0)
		return false;
	lookahead->rest_left--;
	return true;
}

/*
 * Call this as a search for "key" begins.  "fetches_rows" says that searches go on to the
 * table.  Returns false if the key comes as a surprise.
 */
bool
lookahead_step(Lookahead *lookahead, const NullableDatum *key, bool fetches_rows)
{
	int64 found = lookahead->head;
	int64 first_new = lookahead->tail;
	bool is_expected;

	if (!PART_IS_ON(PART_KEYS) || is_resting(lookahead) || !key_is_usable(lookahead, key))
		return true;
	read_ahead_allowance--;
	while (found < lookahead->tail &&
		   !keys_match(lookahead, search_at(lookahead, found)->key, key,
					   search_at(lookahead, found)->fed))
		found++;
	is_expected = found < lookahead->tail;
	if (is_expected && found == lookahead->head)
		return true;
	for (bool has_run = true; lookahead->head < found; has_run = false)
		retire(lookahead, has_run);
	if (!is_expected && has_wasted_too_much(lookahead))
		return false;
	if (!is_expected)
	{
		push_key(lookahead, key, PG_UINT32_MAX);
		if (lookahead->options.feed != NULL)
			restart_feed(lookahead, key);
	}

	lookahead->searcher.image.block = InvalidBlockNumber;
	pages_advice_distance(&lookahead->searcher.pages);
	widen(lookahead, first_new);
	if (fetches_rows)
	{
		advise_rows(lookahead);
		widen(lookahead, lookahead->tail);
	}
	return is_expected;
}

/* Returns the leaf to which a key leads, or P_NONE.  Without "waits" it reads no page. */
static BlockNumber
find_leaf(Lookahead *lookahead, const NullableDatum *key, bool waits)
{
	Searcher *searcher = &lookahead->searcher;
	bool is_leaf = false;
	BlockNumber block;

	searcher->image.block = InvalidBlockNumber;
	block = key_is_usable(lookahead, key) ? search_root(searcher) : P_NONE;
	for (int depth = 0; depth < MAX_LEVELS && block != P_NONE && !is_leaf; depth++)
		block = waits || pages_have_buffer(&searcher->pages, block)
					? search_child(searcher, block, key, &is_leaf)
					: P_NONE;
	return is_leaf ? block : P_NONE;
}

/* Has a search for this key left its leaf and its first row in the server's buffers? */
bool
lookahead_finds_cached(Lookahead *lookahead, const NullableDatum *key)
{
	BlockNumber leaf = find_leaf(lookahead, key, false);
	ItemPointerData row;

	read_ahead_allowance--;
	return leaf != P_NONE && pages_have_buffer(&lookahead->searcher.pages, leaf) &&
		   search_rows(&lookahead->searcher, leaf, key, &row, 1) == 1 &&
		   pages_have_buffer(&lookahead->table, ItemPointerGetBlockNumberNoCheck(&row));
}

/*
 * Has the leaves for all of the feed's keys read, for a caller that cannot say when each
 * search begins.  If reads are not known to be slow, it tries two.
 */
void
lookahead_run(Lookahead *lookahead, const NullableDatum *present)
{
	Searcher *searcher = &lookahead->searcher;
	NullableDatum key[INDEX_MAX_KEYS];

	for (int tries = 0;
		 tries < 2 && !reads_are_slow() && next_key(lookahead, present, key) != 0;
		 tries++)
	{
		BlockNumber leaf = find_leaf(lookahead, key, true);

		if (leaf == P_NONE || pages_have_buffer(&searcher->pages, leaf))
			return;
		image_load(&searcher->image, &searcher->pages, leaf);
	}
	if (!reads_are_slow() || !key_is_usable(lookahead, present))
		return;
	for (push_key(lookahead, present, 0); lookahead->head < lookahead->tail;
		 pop_key(lookahead))
	{
		const Search *search = search_at(lookahead, lookahead->head);

		if (reads_are_slow())
			widen(lookahead, lookahead->tail);
		if (search->leaf_is_advised)
			image_load(&searcher->image, &searcher->pages, search->block);
		read_ahead_allowance--;
	}
}

/* Call this after looking at all the rows of lookahead_rows(), to have more. */
void
lookahead_find_more_rows(Lookahead *lookahead)
{
	if (lookahead->searched == lookahead->head)
		return;
	lookahead->arrived = lookahead->searched;
	lookahead->pages_under_way = 0;
	advise_rows(lookahead);
	widen(lookahead, lookahead->tail);
}

/* Gives up to "room" of the rows that later searches will find; returns their number. */
int
lookahead_rows(const Lookahead *lookahead, ItemPointerData *tids, int room)
{
	int count = 0;

	for (int64 position = lookahead->head + 1; position < lookahead->searched; position++)
	{
		const Search *search = search_at(lookahead, position);

		for (int i = 0; i < search->nrows && count < room; i++)
			tids[count++] = search->rows[i];
	}
	return count;
}
