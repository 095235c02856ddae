EXTENSION = buffers
MODULE_big = buffers
DATA = buffers--1.0.sql

SOURCES = buffers.c $(filter-out src/testing/%,$(wildcard src/*/*.c))
ifdef TESTING
SOURCES += $(wildcard src/testing/*.c)
PG_CPPFLAGS += -DBUFFERS_TESTING
endif
OBJS = $(SOURCES:.c=.o)
PG_CPPFLAGS += -Isrc

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)
