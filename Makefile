# An ordinary PGXS Makefile, plus the commands under scripts/ as targets.
#
#   TESTING=1       compile in assertions and stop points, and install the script of 1.0 as "old"
#   BENCH=1         compile in the setting buffers.parts

TOOLS = test test-release test-all test-install test-server lint arm64 dist deb
COMMANDS = $(TOOLS) demo bench soak

# The commands install what they need, so they must start without pg_config.
ifneq ($(filter-out $(COMMANDS),$(or $(MAKECMDGOALS),all)),)

top := $(dir $(firstword $(MAKEFILE_LIST)))
files = $(sort $(patsubst $(top)%,%,$(wildcard $(addprefix $(top),$(1)))))

EXTENSION = buffers
MODULE_big = buffers
DATA = buffers--1.0--1.1.sql buffers--1.1--2.0.sql
DATA_built = buffers--2.1.sql buffers--2.0--2.1.sql
HEADERS = buffers.h
REGRESS = $(basename $(notdir $(call files,sql/*.sql)))

SOURCES = buffers.c $(filter-out src/testing/%,$(call files,src/*/*.c))
ifdef TESTING
SOURCES += $(call files,src/testing/*.c)
PG_CPPFLAGS += -DBUFFERS_TESTING
DATA += test/released/buffers--old.sql
endif
ifdef BENCH
SOURCES += bench/c/parts.c
PG_CPPFLAGS += -DBUFFERS_BENCH
endif
OBJS = $(patsubst %.c,%.o,$(SOURCES))
PG_CPPFLAGS += -I$(top)src

# The server's headers need these even when the user's CFLAGS replace the server's.
PG_CFLAGS += -fno-strict-aliasing -fwrapv

EXTRA_CLEAN = .built-* *.d src/*/*.o src/*/*.d bench/c/*.o bench/c/*.d

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)

# Objects of a test build, or for another server, must never be linked into this one.
FLAVOUR = .built-$(VERSION_NUM)-$(if $(TESTING),testing,release)$(if $(BENCH),-bench)
OBJ_DIRS = $(sort $(dir $(OBJS)))
$(OBJS): $(FLAVOUR)

# An object depends on the headers that it includes.  FLAVOUR stands for the server's.
%.o: %.c
	$(COMPILE.c) -MMD -MP -MF $*.all.d -o $@ $<
	@sed 's|$(includedir_server)/[^ ]*||g; s|$(includedir)/[^ ]*||g; /^:*$$/d' $*.all.d >$*.d && rm $*.all.d
-include $(OBJS:.o=.d)

$(FLAVOUR):
	@rm -f .built-*
	@mkdir -p $(OBJ_DIRS)
	@touch $@

# The scripts are put together from schema/, so that they share their definitions.
pieces = $(patsubst %,$(top)schema/%.sql,$(1))
buffers--2.1.sql: $(call pieces,begin pool statistics stats gains compare sizing keep \
	privileges end)
buffers--2.0--2.1.sql: $(call pieces,begin save-grants stats-upgrade stats compare sizing \
	keep-upgrade privileges restore-grants end)
$(DATA_built):
	cat $^ >$@

# Left by an earlier release, these scripts would still install it, with its faults.
install: remove-old-scripts
.PHONY: remove-old-scripts
remove-old-scripts:
	rm -f $(foreach old,1.0 2.0,'$(DESTDIR)$(datadir)/$(datamoduledir)/buffers--$(old).sql')

endif

.PHONY: $(COMMANDS)
$(TOOLS):
	@scripts/$@
demo:
	@bench/demo
bench:
	@bench/run
soak:
	@test/soak/run
