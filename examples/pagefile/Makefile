# Needs buffers installed in the same server: "make install" there provides buffers.h.

EXTENSION = pagefile
MODULE_big = pagefile
OBJS = pagefile.o
DATA = pagefile--1.0.sql

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)
