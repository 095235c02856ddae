/*
 * restores.c
 *		Recognizes the statements with which a dump of version 2 adds and drops entries.
 */
#include "postgres.h"

#include "parser/parse_func.h"

#include "keep/internal.h"

/* A dump always qualifies the name. */
static bool
names_entry(Node *procedure)
{
	const List *name = castNode(ObjectWithArgs, procedure)->objname;

	return list_length(name) == 2 && strcmp(strVal(linitial(name)), "buffers") == 0 &&
		   strncmp(strVal(lsecond(name)), ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
}

/* Is this the last of the statements that make an entry? */
bool
restore_adds_entry(Node *statement)
{
	return IsA(statement, AlterObjectDependsStmt) &&
		   castNode(AlterObjectDependsStmt, statement)->objectType == OBJECT_PROCEDURE &&
		   names_entry(castNode(AlterObjectDependsStmt, statement)->object);
}

/*
 * A restore with --clean drops an entry after its relation, which has taken the entry
 * with it.  That must not fail.
 */
bool
restore_drops_missing_entry(Node *statement)
{
	const DropStmt *drop;

	if (!IsA(statement, DropStmt))
		return false;
	drop = castNode(DropStmt, statement);
	return drop->removeType == OBJECT_PROCEDURE && list_length(drop->objects) == 1 &&
		   names_entry(linitial(drop->objects)) &&
		   !OidIsValid(
			   LookupFuncWithArgs(OBJECT_PROCEDURE, linitial(drop->objects), true));
}
