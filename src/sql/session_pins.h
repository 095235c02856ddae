/*
 * session_pins.h
 *		The pins that a session holds through buffers.pin().
 */
#ifndef BUFFERS_SQL_SESSION_PINS_H
#define BUFFERS_SQL_SESSION_PINS_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)
extern void session_keep_pin(PoolPin pin);
extern bool session_unpin(FrameNo frame);
#pragma GCC visibility pop

#endif
