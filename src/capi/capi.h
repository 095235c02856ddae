/*
 * capi.h
 *		The C API: writable pages that other extensions keep in the pool.
 */
#ifndef BUFFERS_CAPI_CAPI_H
#define BUFFERS_CAPI_CAPI_H

#pragma GCC visibility push(hidden)

/* Offers the C API to the libraries preloaded after this one. */
extern void capi_init(void);

/* The name a source registered under.  Source 0 is the server itself. */
extern const char *source_name(uint32 source);

#pragma GCC visibility pop

#endif
