/*
 * compat/api.h
 *		What differs between server versions for the SQL functions.
 */
#ifndef BUFFERS_COMPAT_API_H
#define BUFFERS_COMPAT_API_H

#include "funcapi.h"

#if PG_VERSION_NUM < 150001
#define InitMaterializedSRF SetSingleFuncCall
#define MAT_SRF_USE_EXPECTED_DESC SRF_SINGLE_USE_EXPECTED
#endif

#endif
