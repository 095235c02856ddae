/*
 * sql.h
 *		The SQL functions.  The server finds them by name.
 */
#ifndef BUFFERS_SQL_SQL_H
#define BUFFERS_SQL_SQL_H

#pragma GCC visibility push(hidden)

extern void sql_init(void);

#pragma GCC visibility pop

#endif
