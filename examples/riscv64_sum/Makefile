# `make run`, with grapnel installed. Debian: llvm-19-dev gcc-riscv64-linux-gnu libc6-dev-riscv64-cross qemu-user.
LLVM ?= 19
PLUGINS := $(shell pkg-config --variable=libdir grapnel)/grapnel
CFLAGS += $(shell pkg-config --cflags grapnel) $(shell llvm-config-$(LLVM) --cflags)
LDLIBS += -L$(PLUGINS) -l:grapnel-llvm-$(LLVM).so -Wl,-rpath,$(PLUGINS) $(shell llvm-config-$(LLVM) --ldflags --libs)

run: sum
	qemu-riscv64 ./sum

sum: main.c sum.s
	riscv64-linux-gnu-gcc -static $^ -o $@

sum.s: build_sum
	./build_sum

.PHONY: run
