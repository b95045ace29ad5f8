# The engines and their CUDA kernels. The extension and the C tests both build them from here.

ENGINE_SOURCES := $(filter-out src/pg/%,$(wildcard src/*/*.c))

# Double-double arithmetic breaks if the compiler fuses or reorders operations.
ENGINE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -pthread -ffp-contract=off -fno-strict-aliasing \
	-Wall -Wextra -Wno-missing-field-initializers -Wno-declaration-after-statement

# NVCC= (empty) builds without CUDA.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ARCHITECTURES ?= 75 80 90

ifneq ($(NVCC),)
CUDA_OBJECTS := $(patsubst %.cu,build/%.o,$(wildcard cuda/*.cu))
CUDA_DEFINES := -DPG_MINE_CUDA
CUDA_ROOT := $(dir $(realpath $(NVCC)))..

# A static runtime lets the module load where there is no driver. CUB's headers need a little C++.
CUDA_LIBRARIES := -L$(CUDA_ROOT)/lib64 -L$(CUDA_ROOT)/lib -lcudart_static -l:libstdc++.a -ldl -lrt

# The host flags keep the C++ runtime out. Newer cards compile the last architecture's PTX.
NEWEST_ARCHITECTURE := $(lastword $(CUDA_ARCHITECTURES))
NVCC_FLAGS := -O3 -std=c++17 --fmad=false --threads 0 -Isrc \
	$(foreach sm,$(CUDA_ARCHITECTURES),-gencode arch=compute_$(sm),code=sm_$(sm)) \
	-gencode arch=compute_$(NEWEST_ARCHITECTURE),code=compute_$(NEWEST_ARCHITECTURE) \
	-Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics,-fvisibility=hidden,-Wall,-Wextra

build/cuda/%.o: cuda/%.cu cuda/launch.cuh $(addprefix src/device/,driver.h kernels.h sequence_match.h) \
		src/polyfit/wide.h src/base/options.h src/base/status.h src/base/util.h
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) -c $< -o $@
endif
