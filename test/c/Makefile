# Builds the engine tests. Run it from the repository's root: make -f test/c/Makefile [SANITIZE=...]

.DEFAULT_GOAL := all
# The sanitizers cannot see into CUDA, so their builds leave it out.
ifdef SANITIZE
override NVCC :=
endif
include engine.mk

DIRECTORY := build/test-$(COMPILER_FLAVOUR)$(addprefix -,$(CUDA_FLAVOUR))$(SANITIZE_FLAVOUR)
OBJECTS := $(patsubst %.c,$(DIRECTORY)/%.o,$(ENGINE_SOURCES) $(wildcard test/c/*.c))
FLAGS := -O2 -g $(ENGINE_FLAGS) $(CUDA_DEFINES) -DPG_MINE_FAULTS $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

all: $(DIRECTORY)/engine-tests
	@echo $<

$(DIRECTORY)/engine-tests: $(OBJECTS) $(CUDA_OBJECTS)
	$(CC) $(FLAGS) $(LDFLAGS) $^ $(CUDA_LIBRARIES) -lcmocka -ldl -lm -o $@

$(DIRECTORY)/%.o: %.c test/c/Makefile engine.mk
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) -MMD -MP -c $< -o $@

# The test's fakes come first, and so replace the runtime's own functions.
card-tests: $(if $(NVCC),$(DIRECTORY)/card-tests)
	@echo $<

$(DIRECTORY)/card-tests: test/cuda/card_tests.cpp build/$(CUDA_FLAVOUR)/cards.o
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -Icuda -Xlinker --allow-multiple-definition $^ -lcmocka -o $@

-include $(OBJECTS:.o=.d)
.PHONY: all card-tests
