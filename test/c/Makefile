# Builds the engine tests. Run it from the repository's root: make -f test/c/Makefile [SANITIZE=...]

.DEFAULT_GOAL := all
# The sanitizers cannot see into CUDA, so their builds leave it out.
ifdef SANITIZE
override NVCC :=
endif
override ASSERT := 1
include engine.mk

DIRECTORY := build/test-$(FLAVOUR)$(addprefix -,$(CUDA_FLAVOUR))
OBJECTS := $(patsubst %.c,$(ENGINE_DIR)/%.o,$(wildcard test/c/*.c))

all: $(DIRECTORY)/engine-tests
	@echo $<

$(DIRECTORY)/engine-tests: $(OBJECTS) $(ENGINE_OBJECTS) $(CUDA_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(ENGINE_FLAGS) $(LDFLAGS) $^ $(CUDA_LIBRARIES) -lcmocka -ldl -lm -o $@

# The test's fakes come first, and so replace the runtime's own functions.
card-tests: $(if $(NVCC),$(DIRECTORY)/card-tests)
	@echo $<

$(DIRECTORY)/card-tests: test/cuda/card_tests.cpp build/$(CUDA_FLAVOUR)/cards.o
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -Icuda -Xlinker --allow-multiple-definition $^ -lcmocka -o $@

-include $(OBJECTS:.o=.d)
.PHONY: all card-tests
