/*
 * truncate.c
 *		Shortening a relation without scanning shared_buffers.
 *
 * These are the steps of the server's RelationTruncate(), in its order and with
 * its WAL.  The difference is that InRecovery is set for the one call that drops
 * the buffers and cuts the files, so that it believes the sizes that we cache.
 * Set any earlier, it would keep the maps' last pages out of the WAL, where they
 * guard against torn writes.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "access/xlogutils.h"
#include "catalog/storage.h"
#include "catalog/storage_xlog.h"
#include "miscadmin.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"

#include "compat/vacuum.h"
#include "drop/internal.h"

/*
 * A checkpoint must not complete between the loss of dirty buffers and that of
 * their blocks, nor start between the record and the request to sync the files.
 */
#define CHECKPOINT_DELAYS (DELAY_CHKPT_START | DELAY_CHKPT_COMPLETE)

/* The forks to shorten. */
typedef struct ForkCuts
{
	int count;
	ForkNumber forks[MAX_FORKNUM];
	BlockNumber from[MAX_FORKNUM];
	BlockNumber to[MAX_FORKNUM];
} ForkCuts;

/* Returns whether there was anything to cut. */
static bool
add_fork(ForkCuts *cut, ForkNumber fork, BlockNumber blocks)
{
	if (!BlockNumberIsValid(blocks))
		return false;
	cut->forks[cut->count] = fork;
	cut->to[cut->count++] = blocks;
	return true;
}

/*
 * Measures the forks, which opens their segments.  An interrupt could close them, so none
 * is processed from here to the cut.  Returns DROP_FAST if it has cached sizes past which
 * there is no buffer, and few enough blocks lie between those and the new ends.
 */
static DropOutcome
measure_forks(Relation rel, ForkCuts *cut)
{
	SMgrRelation smgr = RelationGetSmgr(rel);
	ForkSizes bounds = {0};
	int64 lookups = 0;
	bool too_short = false;

	for (int i = 0; i < cut->count; i++)
	{
		cut->from[i] = bounds.blocks[cut->forks[i]] = smgrnblocks(smgr, cut->forks[i]);
		too_short |= cut->from[i] < cut->to[i];
	}
	if (too_short)
		return DROP_DAMAGED_FILE;

	census_raise(STORAGE_OF_RELATION(rel), &bounds);
	for (int i = 0; i < cut->count; i++)
		lookups += bounds.blocks[cut->forks[i]] - cut->to[i];
	if (lookups >= DROP_SCAN_THRESHOLD)
		return DROP_TOO_LARGE;

	/* The truncation replaces these with the new sizes. */
	for (int i = 0; i < cut->count; i++)
		smgr->smgr_cached_nblocks[cut->forks[i]] = bounds.blocks[cut->forks[i]];
	return DROP_FAST;
}

/* The record must be on disk before any file is shorter. */
static void
log_truncation(Relation rel, BlockNumber blocks)
{
	xl_smgr_truncate record = {.blkno = blocks, .flags = SMGR_TRUNCATE_ALL};

	BUFFERS_ASSERT(CritSectionCount > 0);
	STORAGE_OF_TRUNCATE_RECORD(&record) = STORAGE_OF_RELATION(rel);
	XLogBeginInsert();
	XLogRegisterData((char *) &record, sizeof(record));
	XLogFlush(XLogInsert(RM_SMGR_ID, XLOG_SMGR_TRUNCATE | XLR_SPECIAL_REL_UPDATE));
}

/* Any error here is a PANIC, so there is no way out with InRecovery set. */
static void
cut_forks(Relation rel, ForkCuts *cut, bool by_lookups)
{
	BUFFERS_ASSERT(!InRecovery && (MyProc->delayChkptFlags & CHECKPOINT_DELAYS) == 0);

	MyProc->delayChkptFlags |= CHECKPOINT_DELAYS;
	START_CRIT_SECTION();
	if (RelationNeedsWAL(rel))
		log_truncation(rel, cut->to[0]);
	STOP_POINT("truncate-logged");

	InRecovery = by_lookups;
	compat_critical_truncate(RelationGetSmgr(rel), cut->forks, cut->count, cut->from,
							 cut->to);
	InRecovery = false;

	STOP_POINT("truncate-cut");
	END_CRIT_SECTION();
	MyProc->delayChkptFlags &= ~CHECKPOINT_DELAYS;
}

/*
 * Shortens a table to this many blocks.  The caller holds AccessExclusiveLock on it and
 * no pin in it, and under that lock has taken a census or found that one covers it.
 * Returns DROP_FAST, or why the server scanned after all.
 */
DropOutcome
drop_truncate(Relation rel, BlockNumber blocks)
{
	SMgrRelation smgr = RelationGetSmgr(rel);
	ForkCuts cut = {0};
	bool free_space_cut;
	DropOutcome outcome;

	BUFFERS_ASSERT(CheckRelationLockedByMe(rel, AccessExclusiveLock, false));
	BUFFERS_ASSERT(COMPAT_HAS_CRITICAL_TRUNCATE && !RelationUsesLocalBuffers(rel));

	smgr->smgr_targblock = InvalidBlockNumber;
	for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
		smgr->smgr_cached_nblocks[fork] = InvalidBlockNumber;

	/* Each map clears the end of its last page, and knows if it has no file. */
	add_fork(&cut, MAIN_FORKNUM, blocks);
	free_space_cut =
		add_fork(&cut, FSM_FORKNUM, FreeSpaceMapPrepareTruncateRel(rel, blocks));
	add_fork(&cut, VISIBILITYMAP_FORKNUM, visibilitymap_prepare_truncate(rel, blocks));
	RelationPreTruncate(rel);
	STOP_POINT("truncate-prepared");

	outcome = measure_forks(rel, &cut);
	cut_forks(rel, &cut, outcome == DROP_FAST);

	/* The upper levels of the map still promise the lost pages' space. */
	if (free_space_cut)
		FreeSpaceMapVacuumRange(rel, blocks, InvalidBlockNumber);
	drop_discard_tail(STORAGE_OF_RELATION(rel), blocks);
	return outcome;
}
