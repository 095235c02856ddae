# A client of the C API, built against the installed header as any other would be.

MODULES = bench_client

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)
