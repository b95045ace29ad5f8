MODULE_big = pg_mine
EXTENSION = pg_mine
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" pg_mine.control)
DATA = $(wildcard sql/pg_mine--*.sql)
DATA_built = build/pg_mine--$(EXTENSION_VERSION).sql
REGRESS = $(filter-out pg_mine%,$(basename $(notdir $(sort $(wildcard sql/*.sql)))))

.DEFAULT_GOAL := all
include engine.mk

# Objects lie under build/, apart by server version and flavour, so that builds can alternate.
PG_CONFIG ?= pg_config
PG_MAJOR := $(shell $(PG_CONFIG) --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
PG_FLAVOUR := pg$(PG_MAJOR)$(if $(findstring enable-cassert,$(shell $(PG_CONFIG) --configure)),-cassert)
OBJECT_DIR := build/$(PG_FLAVOUR)-$(COMPILER_FLAVOUR)$(if $(NVCC),-cuda)$(SANITIZE_FLAVOUR)$(if $(ASSERT),-assert)
C_OBJECTS := $(patsubst %.c,$(OBJECT_DIR)/%.o,$(ENGINE_SOURCES) $(wildcard src/pg/*.c src/pg/*/*.c))
OBJS = $(C_OBJECTS) $(CUDA_OBJECTS)

SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
MINE_FLAGS := $(ENGINE_FLAGS) $(CUDA_DEFINES) $(SANITIZE_FLAGS) -fPIC $(if $(WERROR),-Werror) \
	$(if $(ASSERT),-UNDEBUG,-DNDEBUG)
SHLIB_LINK = $(CUDA_LIBRARIES) $(SANITIZE_FLAGS) -pthread -ldl -lm -Wl,--version-script=src/pg/exports.map
EXTRA_CLEAN = build dist

# PGXS would want bitcode for the CUDA objects too.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Under the sanitizers, GCC suspects PG_TRY's own variables of being clobbered.
SERVER_EXEMPTIONS := -Wno-unused-parameter $(if $(SANITIZE),-Wno-clobbered)
SERVER_HEADERS := -isystem $(includedir_server) -isystem $(includedir_internal)

$(OBJECT_DIR)/src/pg/%.o: src/pg/%.c Makefile engine.mk
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SERVER_HEADERS) $(CPPFLAGS) $(MINE_FLAGS) $(SERVER_EXEMPTIONS) -MMD -MP -c $< -o $@

# Engines get no path to the server's headers, and so cannot call the server from their threads.
$(OBJECT_DIR)/%.o: %.c Makefile engine.mk
	@mkdir -p $(@D)
	$(CC) -O3 -g -fvisibility=hidden -fstack-protector-strong $(MINE_FLAGS) -MMD -MP -c $< -o $@

-include $(C_OBJECTS:.o=.d)

# The module has one name for all flavours, so it is linked again when the flavour changes.
$(shlib): build/flavour
build/flavour: FORCE
	@mkdir -p $(@D)
	@echo '$(OBJECT_DIR) $(CUDA_FLAVOUR)' | cmp -s - $@ || echo '$(OBJECT_DIR) $(CUDA_FLAVOUR)' >$@

$(DATA_built): sql/pg_mine.sql
	@mkdir -p $(@D)
	cp $< $@

deb:
	PG_CONFIG='$(PG_CONFIG)' MAKE='$(MAKE)' scripts/build-deb $(EXTENSION_VERSION)

dist:
	mkdir -p dist
	git archive --prefix=pg_mine-$(EXTENSION_VERSION)/ -o dist/pg_mine-$(EXTENSION_VERSION).tar.gz HEAD

.PHONY: deb dist FORCE
