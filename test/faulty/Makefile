# A page source for the tests alone.

EXTENSION = faulty
MODULE_big = faulty
OBJS = storage.o calls.o
DATA = faulty--1.0.sql

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)
