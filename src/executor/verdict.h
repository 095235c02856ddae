/*
 * verdict.h
 *		Whether a scan node is served, and how the user is told.
 */
#ifndef BUFFERS_EXECUTOR_VERDICT_H
#define BUFFERS_EXECUTOR_VERDICT_H

#include "executor/node.h"

#pragma GCC visibility push(hidden)

/* refusal.c.  Each returns why the stock code must run, or NULL. */
extern const char *query_refusal(const EState *estate);
extern const char *node_refusal(const ScanState *node, Placement placement);

/* explain.c */
extern bool log_lookups;
extern bool explain_is_running;
extern void explain_init(void);
extern void explain_note_query(QueryDesc *query);
extern void notice_verdict(const ServedNode *served);

#pragma GCC visibility pop

#endif
