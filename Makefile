MODULE_big = pg_mine
EXTENSION = pg_mine
EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" pg_mine.control)
UPGRADE_SCRIPT := $(wildcard sql/pg_mine--*--$(EXTENSION_VERSION).sql)
DATA = $(filter-out $(UPGRADE_SCRIPT),$(wildcard sql/pg_mine--*.sql))
DATA_built = build/pg_mine--$(EXTENSION_VERSION).sql $(UPGRADE_SCRIPT:sql/%=build/%)
REGRESS = $(filter-out pg_mine%,$(basename $(notdir $(sort $(wildcard sql/*.sql)))))

.DEFAULT_GOAL := all
include engine.mk

# Objects lie under build/, apart by server and flavour, so that builds can alternate. Even two builds
# of one major version have different headers, so a checksum of the server's options tells them apart.
PG_CONFIG ?= pg_config
PG_MAJOR := $(shell $(PG_CONFIG) --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
PG_FLAVOUR := pg$(PG_MAJOR)-$(firstword $(shell $(PG_CONFIG) --version --configure | cksum))
OBJECT_DIR := build/$(PG_FLAVOUR)-$(FLAVOUR)
SERVER_OBJECTS := $(patsubst %.c,$(OBJECT_DIR)/%.o,$(wildcard src/pg/*.c src/pg/*/*.c src/pg/*/*/*.c) \
	build/generated/parameters.c)
OBJS = $(SERVER_OBJECTS) $(ENGINE_OBJECTS) $(CUDA_OBJECTS)

SHLIB_LINK = $(CUDA_LIBRARIES) $(INSTRUMENT_FLAGS) -pthread -ldl -lm -Wl,--version-script=src/pg/exports.map
EXTRA_CLEAN = build dist

# PGXS would want bitcode for the CUDA objects too.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Under the sanitizers, GCC suspects PG_TRY's own variables of being clobbered.
SERVER_EXEMPTIONS := -Wno-unused-parameter $(if $(SANITIZE),-Wno-clobbered)
SERVER_HEADERS := -isystem $(includedir_server) -isystem $(includedir_internal)

$(OBJECT_DIR)/%.o: %.c Makefile engine.mk | build/generated/parameters.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(filter-out -O3,$(OPTIMIZE)) $(SERVER_HEADERS) $(CPPFLAGS) -Ibuild $(ENGINE_FLAGS) \
		$(SERVER_EXEMPTIONS) -MMD -MP -c $< -o $@

-include $(SERVER_OBJECTS:.o=.d)

# The module has one name for all flavours, so it is linked again when the flavour changes.
$(shlib): build/flavour
build/flavour: FORCE
	@mkdir -p $(@D)
	@echo '$(OBJECT_DIR) $(CUDA_FLAVOUR)' | cmp -s - $@ || echo '$(OBJECT_DIR) $(CUDA_FLAVOUR)' >$@

# The miners' signatures have one source, for SQL and for C.
SIGNATURES := sql/signatures.awk sql/signatures.txt
.DELETE_ON_ERROR:

build/generated/parameters.c build/generated/parameters.h: build/generated/parameters.%: $(SIGNATURES)
	@mkdir -p $(@D)
	awk -v c=$* -f $^ >$@

build/pg_mine--$(EXTENSION_VERSION).sql: sql/pg_mine.sql sql/pg_mine_additions.sql
$(UPGRADE_SCRIPT:sql/%=build/%): $(UPGRADE_SCRIPT) sql/pg_mine_additions.sql
$(DATA_built): $(SIGNATURES)
	@mkdir -p $(@D)
	awk -f $(SIGNATURES) $(filter %.sql,$^) >$@

deb:
	PG_CONFIG='$(PG_CONFIG)' MAKE='$(MAKE)' scripts/build-deb $(EXTENSION_VERSION)

dist:
	mkdir -p dist
	git archive --prefix=pg_mine-$(EXTENSION_VERSION)/ -o dist/pg_mine-$(EXTENSION_VERSION).tar.gz HEAD

.PHONY: deb dist FORCE
