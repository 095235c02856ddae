# Runs the statistics of buffers.gains on made-up times, for the tests alone.

EXTENSION = simulate
MODULE_big = simulate
OBJS = simulate.o comparison.o
DATA = simulate--1.0.sql
PG_CPPFLAGS = -I../../src
vpath comparison.c ../../src/gains

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)
