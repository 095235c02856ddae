/*
 * image.c
 *		Finds tuples and their columns in a copy of a page, whatever bytes that has.
 *
 * The server's routines trust a page.  These check every place and length against the
 * page's end, so a value that they give can be read in full, though it may be nonsense.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"

#include "ahead/internal.h"

/* Makes the image that of a page, unless it is.  This waits if the page is on disk. */
bool
image_load(PageImage *image, Pages *pages, BlockNumber block)
{
	if (image->block != block)
		image->block =
			pages_peek(pages, block, &image->page) ? block : InvalidBlockNumber;
	return image->block != InvalidBlockNumber;
}

int
image_last_item(const PageImage *image)
{
	Size lower = page_header_words(image->page.data)->header.pd_lower;

	return lower < SizeOfPageHeaderData || lower > BLCKSZ
			   ? 0
			   : (int) ((lower - SizeOfPageHeaderData) / sizeof(ItemIdData));
}

static ItemIdData
line_pointer(const PageImage *image, int offset)
{
	return offset >= FirstOffsetNumber && offset <= image_last_item(image)
			   ? unlocked_line_pointer(image->page.data, (uint32) offset)
			   : (ItemIdData){0};
}

/* Returns an item of at least so many bytes, and notes its end; or returns NULL. */
static const void *
item_of(PageImage *image, ItemIdData pointer, Size least)
{
	Size start = ItemIdGetOffset(&pointer);
	Size length = ItemIdGetLength(&pointer);

	if (length < least || start + length > BLCKSZ || start != MAXALIGN(start))
		return NULL;
	image->end = image->page.data + start + length;
	return image->page.data + start;
}

/* Goes to a row of a table's page, and returns its header, or NULL if there is none. */
const HeapTupleHeaderData *
image_go_to_row(PageImage *image, int offset, bool follows_redirect)
{
	ItemIdData pointer = line_pointer(image, offset);
	const HeapTupleHeaderData *row;

	if (follows_redirect && ItemIdIsRedirected(&pointer))
		pointer = line_pointer(image, ItemIdGetRedirect(&pointer));
	row = item_of(image, pointer, SizeofHeapTupleHeader);
	if (row == NULL || row->t_hoff != MAXALIGN(row->t_hoff) ||
		row->t_hoff > ItemIdGetLength(&pointer))
		return NULL;
	image->data = (const char *) row + row->t_hoff;
	image->ncolumns = row->t_infomask2 & HEAP_NATTS_MASK;
	image->nulls = row->t_infomask & HEAP_HASNULL ? row->t_bits : NULL;
	return image->nulls == NULL ||
				   SizeofHeapTupleHeader + BITMAPLEN(image->ncolumns) <= row->t_hoff
			   ? row
			   : NULL;
}

/* The same for an entry of an index that has so many columns. */
const IndexTupleData *
image_go_to_entry(PageImage *image, int offset, int ncolumns)
{
	ItemIdData pointer = line_pointer(image, offset);
	const IndexTupleData *entry = item_of(image, pointer, sizeof(IndexTupleData));
	const void *bitmap;

	if (entry == NULL ||
		IndexInfoFindDataOffset(entry->t_info) > ItemIdGetLength(&pointer))
		return NULL;
	bitmap = entry + 1;
	image->data = (const char *) entry + IndexInfoFindDataOffset(entry->t_info);
	image->ncolumns = ncolumns;
	image->nulls = entry->t_info & INDEX_NULL_MASK ? bitmap : NULL;
	return entry;
}

/* Returns the size of the value at "place", or 0 if it does not fit in "room" bytes. */
static Size
size_of_value(const char *place, int16 length, Size room)
{
	Size size = (Size) length;

	if (length == -2)
		size = strnlen(place, room) + 1;
	else if (length == -1 && VARATT_IS_1B_E(place))
		size = room > 1 && VARTAG_1B_E(place) == VARTAG_ONDISK ? TOAST_POINTER_SIZE : 0;
	else if (length == -1 && VARATT_IS_1B(place))
		size = VARSIZE_1B(place);
	else if (length == -1)
		size = room >= VARHDRSZ && VARSIZE_4B(place) >= VARHDRSZ ? VARSIZE_4B(place) : 0;
	return size <= room ? size : 0;
}

/* Gives a column of the tuple that the image has gone to.  False if it has no such. */
bool
image_column(const PageImage *image, TupleDesc columns, AttrNumber number,
			 NullableDatum *value)
{
	Size length = (Size) (image->end - image->data);
	Size offset = 0;

	if (number < 1 || number > image->ncolumns || number > columns->natts)
		return false;
	*value = (NullableDatum){.isnull = true};
	if (image->nulls != NULL && att_isnull(number - 1, image->nulls))
		return true;

	for (int i = 0;; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const char *place;
		Size size;

		if (image->nulls != NULL && att_isnull(i, image->nulls))
			continue;
		if (offset < length &&
			!(column->attlen == -1 && VARATT_IS_1B(image->data + offset)))
			offset = att_align_nominal(offset, column->attalign);
		if (offset >= length)
			return false;
		place = image->data + offset;
		size = size_of_value(place, column->attlen, length - offset);
		if (size == 0)
			return false;
		if (i == number - 1)
		{
			*value = (NullableDatum){
				.value = fetch_att(place, column->attbyval, column->attlen)};
			return column->attlen != NAMEDATALEN || place[NAMEDATALEN - 1] == '\0';
		}
		offset += size;
	}
}
