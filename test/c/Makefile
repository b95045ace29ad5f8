# Builds the engine tests. Run it from the repository's root: make -f test/c/Makefile [SANITIZE=...]

.DEFAULT_GOAL := all
# The sanitizers cannot see into CUDA, so their builds leave it out.
ifdef SANITIZE
override NVCC :=
endif
include engine.mk

comma := ,
DIRECTORY := build/test$(if $(NVCC),-cuda)$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
OBJECTS := $(patsubst %.c,$(DIRECTORY)/%.o,$(ENGINE_SOURCES) $(wildcard test/c/*.c))
FLAGS := -O2 -g $(ENGINE_FLAGS) $(CUDA_DEFINES) -DPG_MINE_FAULTS $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

all: $(DIRECTORY)/engine-tests
	@echo $<

$(DIRECTORY)/engine-tests: $(OBJECTS) $(CUDA_OBJECTS)
	$(CC) $(FLAGS) $(LDFLAGS) $^ $(CUDA_LIBRARIES) -lcmocka -lm -o $@

$(DIRECTORY)/%.o: %.c test/c/Makefile engine.mk
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) -MMD -MP -c $< -o $@

-include $(OBJECTS:.o=.d)
.PHONY: all
