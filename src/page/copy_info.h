/*
 * copy_info.h
 *		What a frame's descriptor remembers about a copy of a server page.
 *
 * It lives in the descriptor, whose cache line a reader has just loaded to pin
 * the frame, so that validating and searching a copy need not read its header.
 * All but "buffer" is fixed before the frame becomes valid.
 */
#ifndef BUFFERS_PAGE_COPY_INFO_H
#define BUFFERS_PAGE_COPY_INFO_H

#include "pool/pool.h"

/* The parts of a page header that tell one version of a page from another. */
typedef struct PageVersion
{
	uint64 lsn;  /* pd_lsn, as it lies in memory */
	uint32 hole; /* pd_lower and pd_upper, as they lie in memory */
} PageVersion;

typedef struct CopyInfo
{
	uint64 lsn;              /* PageVersion.lsn */
	uint32 hole;             /* PageVersion.hole */
	pg_atomic_uint32 buffer; /* the server buffer that last held the original */

	/* B-tree pages: a line through the first column's values; see guide.h */
	int64 first_key;
	float4 items_per_key; /* 0 when there is no such line */

	/* If tuples are evenly spaced, item n's is at tuple_origin - n * tuple_stride * 8. */
	uint16 tuple_origin;
	uint8 tuple_stride;

	uint8 flags; /* COPY_* */
} CopyInfo;

#define COPY_ALL_VISIBLE 0x01 /* PD_ALL_VISIBLE was set */
#define COPY_LIVE_LEAF 0x02   /* B-tree leaf, neither half-dead nor deleted */
#define COPY_LIVE_INNER 0x04  /* B-tree inner page, likewise */
#define COPY_RIGHTMOST 0x08   /* B-tree page without a high key */

StaticAssertDecl(sizeof(CopyInfo) <= sizeof(FramePayload),
				 "CopyInfo must fit a frame's payload");

static pg_attribute_always_inline CopyInfo *
payload_info(FramePayload *payload)
{
	void *info = payload;

	return info;
}

static pg_attribute_always_inline CopyInfo *
copy_info(Frame *frame)
{
	return payload_info(&frame->payload);
}

#endif
