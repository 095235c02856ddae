/*
 * arguments.h
 *		Checks the relations and block numbers that SQL functions are given.
 */
#ifndef BUFFERS_SQL_ARGUMENTS_H
#define BUFFERS_SQL_ARGUMENTS_H

#include "page/page.h"

/* What the current user must be allowed to do with the table. */
typedef enum Access
{
	ACCESS_OBSERVE,  /* as ACCESS_CONTENTS, or the privileges of pg_read_all_stats */
	ACCESS_SELECT,   /* SELECT */
	ACCESS_CONTENTS, /* SELECT, and no row security in force */
	ACCESS_OWN,      /* ownership */
} Access;

/* An open relation that the pool can hold. */
typedef struct Target
{
	Pages pages;
	Oid table; /* whose privileges apply: an index's table, else the relation */
} Target;

#pragma GCC visibility push(hidden)
extern Target target_open(Oid relid, Access access);
extern void target_close(const Target *target);
extern BlockNumber block_argument(int64 block);
extern void require_block(const Target *target, BlockNumber block, BlockNumber nblocks);
#pragma GCC visibility pop

#endif
