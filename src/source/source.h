/*
 * Page sources: the writable pages that other extensions keep in the pool.
 */
#ifndef BUFFERS_SOURCE_H
#define BUFFERS_SOURCE_H

#pragma GCC visibility push(hidden)

/* Offers the C API to the libraries preloaded after this one. */
extern void source_init(void);
extern void source_reserve(void);
extern void source_start_up(void);

/* The name a source registered under.  Source 0 is the server itself. */
extern const char *source_name(uint32 source);

#pragma GCC visibility pop

#endif
