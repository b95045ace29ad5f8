# The engines and their GPU drivers. The extension and the C tests both build them from here.

ENGINE_SOURCES := $(filter-out src/pg/%,$(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c)) \
	$(wildcard opencl/*.c) $(patsubst %.cl,build/%.c,$(wildcard opencl/*_kernels.cl))

# A device's own compiler builds these at run time. The module has each as one text, with its headers.
build/opencl/%.c: opencl/%.cl engine.mk
	@mkdir -p $(@D)
	$(CC) -E -P -undef -nostdinc -x c -DIN_OPENCL_C -Isrc -MMD -MP -MT $@ -MF $@.d $< -o $@.text
	{ echo 'const char $*_source[] ='; sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $@.text; echo ';'; } >$@

.PRECIOUS: build/opencl/%.c
-include $(wildcard build/opencl/*.c.d)

# Objects lie apart by compiler and options, so that builds can alternate. Links are followed, since
# cc and gcc are mostly one compiler.
comma := ,
COMPILER = $(notdir $(realpath $(shell command -v $(firstword $(CC)))))-$(shell $(CC) -dumpversion)
FLAVOUR = $(COMPILER)$(if $(ASSERT),-assert)$(if $(COVERAGE),-coverage)$(if \
	$(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
INSTRUMENT_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all) \
	$(if $(COVERAGE),--coverage -fprofile-update=single)

# Double-double arithmetic breaks if the compiler fuses or reorders operations.
ENGINE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -pthread -ffp-contract=off -fno-strict-aliasing \
	-Wall -Wextra -Wno-missing-field-initializers -Wno-declaration-after-statement -fPIC \
	$(INSTRUMENT_FLAGS) $(if $(WERROR),-Werror) $(if $(ASSERT),-UNDEBUG,-DNDEBUG)

# Instrumented builds are for tests alone, and compile much faster with less optimization.
OPTIMIZE ?= $(if $(SANITIZE)$(COVERAGE),-O1,-O3) -g

# Engines get no path to the server's headers, and so cannot call the server from their threads.
# One set of their objects therefore serves every version of the server, and the C tests too.
ENGINE_DIR := build/engines-$(FLAVOUR)
$(ENGINE_DIR)/%.o: %.c engine.mk
	@mkdir -p $(@D)
	$(CC) $(OPTIMIZE) -fvisibility=hidden -fstack-protector-strong $(ENGINE_FLAGS) -MMD -MP -c $< -o $@

# NVCC= (empty) builds without CUDA.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
OLDEST_CUDA := 12

ifneq ($(NVCC),)
CUDA_VERSION := $(shell $(NVCC) --version | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p')
ifneq ($(shell test 0$(basename $(CUDA_VERSION)) -ge $(OLDEST_CUDA) && echo usable),usable)
$(warning building without CUDA: $(NVCC) is version $(or $(CUDA_VERSION),unknown), \
	and $(OLDEST_CUDA).0 or later is needed)
override NVCC :=
endif
endif

ifneq ($(NVCC),)
# 7.5, and the first of each later generation that nvcc knows, whose code runs on the others too.
ifndef CUDA_ARCHITECTURES
CUDA_ARCHITECTURES := $(shell $(NVCC) --list-gpu-arch | sed 's/compute_//' | sort -n | \
	awk '$$0 == 75 || (/0$$/ && $$0 > 75)')
endif
CUDA_FLAVOUR := cuda-$(CUDA_VERSION)-$(shell echo $(CUDA_ARCHITECTURES) | tr ' ' -)
CUDA_OBJECTS := $(patsubst cuda/%.cu,build/$(CUDA_FLAVOUR)/%.o,$(wildcard cuda/*.cu))
CUDA_ROOT := $(dir $(realpath $(shell command -v $(NVCC))))..

# Static runtimes let the module load where there is neither a driver nor a C++ library.
CUDA_LIBRARIES := -L$(CUDA_ROOT)/lib64 -L$(CUDA_ROOT)/lib -lcudart_static -l:libstdc++.a -lrt

# Newer cards compile the last architecture's PTX.
NEWEST_ARCHITECTURE := $(lastword $(CUDA_ARCHITECTURES))
NVCC_FLAGS := -O3 -std=c++17 --fmad=false --threads 0 -Isrc \
	$(foreach sm,$(CUDA_ARCHITECTURES),-gencode arch=compute_$(sm),code=sm_$(sm)) \
	-gencode arch=compute_$(NEWEST_ARCHITECTURE),code=compute_$(NEWEST_ARCHITECTURE) \
	-Xcompiler -fPIC,-fno-threadsafe-statics,-fvisibility=hidden,-Wall,-Wextra \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror)

build/$(CUDA_FLAVOUR)/%.o: cuda/%.cu engine.mk
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

-include $(CUDA_OBJECTS:.o=.d)
endif

ENGINE_OBJECTS := $(patsubst %.c,$(ENGINE_DIR)/%.o,$(ENGINE_SOURCES) $(if $(NVCC),,cuda/absent.c))
-include $(ENGINE_OBJECTS:.o=.d)
