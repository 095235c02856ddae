/*
 * scan_feed.c
 *		The rows that a served scan is coming to, as a feed for read-ahead.
 *
 * They are those that its stream knows of, and then those that its own read-ahead has
 * found for its later searches.  Whether a row is visible is guessed from its hint bits.
 */
#include "postgres.h"

#include "executor/index_source.h"
#include "executor/read_ahead.h"

#define MAX_ROWS 512

typedef struct ScanFeed
{
	Feed feed;
	ServedNode *served;
	RowId rows[MAX_ROWS];
	int count;
	int next;
	int considered; /* the first row whose page has not been considered for advice */
	int advised;    /* pages from "next" up to there */
	RowId last;     /* the row or the page that the feed has come to */
	int offset;     /* on such a page */
	IndexTuple entry;
	PageImage image;
} ScanFeed;

static void
restart(Feed *feed)
{
	ScanFeed *self = (ScanFeed *) feed;

	self->count = self->next = 0;
	self->last = (RowId){.block = InvalidBlockNumber, .offset = FirstOffsetNumber};
	self->image.block = InvalidBlockNumber;
}

/* What a scan knows of its next rows holds only while it is on one. */
static bool
is_on_row(const ServedNode *served)
{
	return served->has_begun && !TupIsNull(served->node->ss_ScanTupleSlot);
}

/* Asks the scan for its next rows, and skips those that the feed has passed. */
static bool
refill(ScanFeed *self)
{
	ItemPointerData later[MAX_ROWS];
	Lookahead *lookahead = lookahead_of(self->served);
	int nlater;

	self->count = stream_foresee(self->served->stream, self->rows, MAX_ROWS);
	nlater =
		lookahead != NULL ? lookahead_rows(lookahead, later, MAX_ROWS - self->count) : 0;
	for (int i = 0; i < nlater; i++)
		self->rows[self->count++] =
			(RowId){.block = ItemPointerGetBlockNumberNoCheck(&later[i]),
					.offset = later[i].ip_posid};

	/* The page that the scan has entered since is now given row by row. */
	for (self->next = self->count; self->next > 0; self->next--)
		if (self->rows[self->next - 1].block == self->last.block &&
			(self->rows[self->next - 1].offset == self->last.offset ||
			 self->last.offset == InvalidOffsetNumber))
			break;
	self->considered = self->next;
	self->advised = 0;
	return self->next < self->count;
}

static bool
has_next(ScanFeed *self)
{
	if (self->next < self->count || refill(self))
		return true;
	if (lookahead_of(self->served) == NULL)
		return false;
	lookahead_find_more_rows(lookahead_of(self->served));
	return refill(self);
}

/* Loads the next row's page, with those after it under way. */
static bool
load_page(ScanFeed *self)
{
	Pages *pages = visitor_pages(self->served->visitor);
	BlockNumber block = self->rows[self->next].block;

	if (block == self->image.block)
		return true;
	self->advised -= self->advised > 0;
	self->considered = Max(self->considered, self->next + 1);
	if (!pages_have_buffer(pages, block))
		for (; self->considered < self->count &&
			   self->advised < pages_advice_distance(pages);
			 self->considered++)
			if (self->rows[self->considered].block !=
				self->rows[self->considered - 1].block)
			{
				pages_advise(pages, self->rows[self->considered].block);
				self->advised++;
			}
	return image_load(&self->image, pages, block);
}

/* An index leads to a row's first version, and those on one page share their keys. */
static bool
seems_live(const HeapTupleHeaderData *row, bool is_from_index)
{
	uint16 bits = row != NULL ? row->t_infomask : HEAP_XMIN_INVALID;

	return (bits & HEAP_XMIN_FROZEN) != HEAP_XMIN_INVALID &&
		   (!(bits & HEAP_XMAX_COMMITTED) || HEAP_XMAX_IS_LOCKED_ONLY(bits) ||
			(is_from_index && (row->t_infomask2 & HEAP_HOT_UPDATED)));
}

static bool
advance_in_table(Feed *feed)
{
	ScanFeed *self = (ScanFeed *) feed;

	while (is_on_row(self->served))
	{
		while (self->last.offset == InvalidOffsetNumber &&
			   self->image.block == self->last.block &&
			   self->offset < image_last_item(&self->image))
			if (seems_live(image_go_to_row(&self->image, ++self->offset, false), false))
				return true;
		CHECK_FOR_INTERRUPTS();
		if (!has_next(self) || !load_page(self))
			break;
		self->last = self->rows[self->next++];
		self->offset = InvalidOffsetNumber;
		if (seems_live(image_go_to_row(&self->image, self->last.offset, true), true))
			return true;
	}
	return false;
}

static bool
column_of_row(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const ScanFeed *self = (ScanFeed *) feed;

	return image_column(&self->image,
						RelationGetDescr(self->served->node->ss_currentRelation), number,
						value);
}

/* An index-only scan has its leaf's entries at hand.  "next" is one's place there. */
static bool
advance_in_leaf(Feed *feed)
{
	ScanFeed *self = (ScanFeed *) feed;

	self->entry = is_on_row(self->served)
					  ? index_source_later_entry(self->served->index, &self->next)
					  : NULL;
	return self->entry != NULL;
}

/* A name is stored without its padding, and so as another type. */
static bool
column_of_entry(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const ScanFeed *self = (ScanFeed *) feed;
	TupleDesc columns = RelationGetDescr(self->served->index->index);

	if (number < 1 || number > columns->natts ||
		TupleDescAttr(columns, number - 1)->attlen == -2)
		return false;
	value->value = index_getattr(self->entry, number, columns, &value->isnull);
	return true;
}

/* A ScanFeedOpener. */
Feed *
scan_feed_open(PlanState *node)
{
	ServedNode *served = node_search(node);
	ScanFeed *self;

	if (served == NULL || served->refusal != NULL)
		return NULL;
	self = palloc(sizeof(ScanFeed));
	self->feed = IsA(node, IndexOnlyScanState) ? (Feed){.restart = restart,
														.advance = advance_in_leaf,
														.column = column_of_entry}
											   : (Feed){.restart = restart,
														.advance = advance_in_table,
														.column = column_of_row};
	self->served = served;
	return &self->feed;
}
