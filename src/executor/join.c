/*
 * join.c
 *		The executor function of a nested loop whose inner side we serve.
 *
 * Once a lookup is cheap, the generic way to start the next one costs as much again:
 * a set of changed parameters is allocated, walked and freed, and each key is run
 * through the expression interpreter.  This loop sets the keys and restarts the scan
 * directly, whenever the inner node has nothing else for a rescan to do.
 */
#include "postgres.h"

#include "executor/nodeIndexscan.h"

#include "executor/scan.h"

/* Brings the scan keys up to date with the parameters. */
static pg_attribute_always_inline void
set_keys(LookupScan *inner, const ParamExecData *params)
{
	for (int i = 0; i < inner->nruntime_keys; i++)
	{
		IndexRuntimeKeyInfo *key = &inner->runtime_keys[i];
		Expr *expr = key->key_expr->expr;
		const ParamExecData *param = NULL;

		if (IsA(expr, Param) && castNode(Param, expr)->paramkind == PARAM_EXEC)
			param = &params[castNode(Param, expr)->paramid];
		if (param == NULL || param->execPlan != NULL || param->isnull ||
			key->key_toastable)
		{
			ResetExprContext(inner->runtime_context);
			ExecIndexEvalRuntimeKeys(inner->runtime_context, inner->runtime_keys,
									 inner->nruntime_keys);
			return;
		}
		key->scan_key->sk_argument = param->value;
		key->scan_key->sk_flags &= ~SK_ISNULL;
	}
}

/* Passes an outer row's values to the inner side, and has its lookup start afresh. */
static pg_attribute_always_inline void
restart_inner(NestLoopState *node, TupleTableSlot *outer_row)
{
	PlanState *inner_node = innerPlanState(node);
	LookupScan *inner = scan_of(inner_node);
	ParamExecData *params = node->js.ps.ps_ExprContext->ecxt_param_exec_vals;
	ListCell *cell;

	foreach (cell, castNode(NestLoop, node->js.ps.plan)->nestParams)
	{
		const NestLoopParam *link = lfirst_node(NestLoopParam, cell);
		ParamExecData *param = &params[link->paramno];

		param->value = slot_getattr(outer_row, link->paramval->varattno, &param->isnull);
	}

	/* With no subplan below it, the inner node need not know which parameters changed. */
	if (unlikely(inner == NULL || inner_node->chgParam != NULL ||
				 inner_node->ps_ExprContext->ecxt_callbacks != NULL))
		ExecReScan(inner_node);
	else
	{
		if (unlikely(inner_node->instrument != NULL))
			InstrEndLoop(inner_node->instrument);
		set_keys(inner, params);
		stand_in_restart(&inner->base);
	}
}

/* Does the current pair of rows pass one of the join's conditions? */
static pg_attribute_always_inline bool
passes(ExprState *condition, ExprContext *context)
{
	return condition == NULL || ExecQual(condition, context);
}

static TupleTableSlot *
execute_join(PlanState *plan_state)
{
	NestLoopState *node = castNode(NestLoopState, plan_state);
	ExprContext *context = plan_state->ps_ExprContext;
	PlanState *inner = innerPlanState(node);
	JoinType type = node->js.jointype;

	for (;;)
	{
		bool wanted;

		CHECK_FOR_INTERRUPTS();
		reset_row_memory(context);
		if (node->nl_NeedNewOuter)
		{
			TupleTableSlot *outer_row = ExecProcNode(outerPlanState(node));

			if (TupIsNull(outer_row))
				return NULL;
			context->ecxt_outertuple = outer_row;
			node->nl_NeedNewOuter = false;
			node->nl_MatchedOuter = false;
			restart_inner(node, outer_row);
		}

		context->ecxt_innertuple = ExecProcNode(inner);
		if (TupIsNull(context->ecxt_innertuple))
		{
			/* An outer row with no partner goes out once, beside nulls. */
			wanted = !node->nl_MatchedOuter && (type == JOIN_LEFT || type == JOIN_ANTI);
			context->ecxt_innertuple = node->nl_NullInnerTupleSlot;
			node->nl_NeedNewOuter = true;
		}
		else if (passes(node->js.joinqual, context))
		{
			wanted = type != JOIN_ANTI;
			node->nl_MatchedOuter = true;
			node->nl_NeedNewOuter = type == JOIN_ANTI || node->js.single_match;
		}
		else
		{
			wanted = false;
			InstrCountFiltered1(node, 1);
		}

		if (!wanted)
			continue;
		if (passes(plan_state->qual, context))
			return ExecProject(plan_state->ps_ProjInfo);
		InstrCountFiltered2(node, 1);
	}
}

/* Takes over a nested loop, if we serve its inner side. */
void
join_install(NestLoopState *node)
{
	PlanState *inner = innerPlanState(node);

	if (scan_is_served(inner) && inner->initPlan == NIL && inner->subPlan == NIL &&
		PART_IS_ON(PART_LOOP))
		ExecSetExecProcNode(&node->js.ps, execute_join);
}
