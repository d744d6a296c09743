# Tests, their workloads and the benchmark. GNUmakefile includes this.

SANITIZE := -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
WORKLOADS += $(addprefix $(BUILD)/workloads/,funcs-fixed funcs-static funcs-hardened shape-pg throw db grow)
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
SANITIZED := $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
PYTEST = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest
# Hands out one test at a time. In batches, tests that run alone would stall the others.
IN_ORDER := --dist loadgroup

.PHONY: test stress test-integration test-runtimes test-kernels test-vm test-programs workloads fuzz bench \
	bench-programs

$(BUILD)/sanitized/%.o: %.c | prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "ASAN  $<"
	@$(CC) $(HOST_FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

# glibc's CPU_FEATURE_ACTIVE() shifts a bit into the sign, which GNU C defines.
%/src/names/libraries.o: SANITIZE += -fno-sanitize=shift-base

$(BUILD)/sanitized/all.a: $(filter-out %/main.o,$(SANITIZED))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sanitized/procstat: $(SANITIZED)
	@$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS)

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/all.a
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS) -lcmocka

# tests/unit/races/explorer.h says why. gcc warns that the sanitizer's library ignores fences.
$(BUILD)/sanitized/tests/unit/races.o: SANITIZE := $(subst address,thread,$(SANITIZE)) \
	-Wno-unknown-warning-option -Wno-tsan
$(BUILD)/sanitized/tests/unit/races/explorer.o: SANITIZE += -fno-builtin
$(BUILD)/unit/races: $(BUILD)/sanitized/tests/unit/races/explorer.o

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@echo "CC    $<"
	@$(CC) $(HOST_FLAGS) -O2 -pthread -o $@ $<

# No call in it becomes a jump, and no two functions are merged, so each is in its stacks.
$(BUILD)/workloads/hotspots: tests/workloads/hotspots.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -pthread -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf -o $@ $<

$(BUILD)/workloads/funcs-fixed: tests/workloads/funcs.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -pthread -fno-pie -no-pie -o $@ $<

$(BUILD)/workloads/funcs-static: tests/workloads/funcs.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -pthread -static -o $@ $<

$(BUILD)/workloads/shape $(BUILD)/workloads/shape-pg: tests/workloads/shape.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O0 -pthread $(if $(filter %-pg,$@),-pg) -o $@ $<

# As a hardened distribution builds it: on arm64, its functions begin and end with hints.
$(BUILD)/workloads/funcs-hardened: tests/workloads/funcs.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -pthread -fstack-protector-strong -o $@ $< \
		$(if $(filter arm64,$(FOR_ARCH)),-mbranch-protection=standard,-fcf-protection)

$(BUILD)/workloads/%: tests/workloads/%.cc
	@mkdir -p $(@D)
	@$(CXX) $(SYSROOT_FLAG) $(WARNINGS) -O2 -o $@ $<

$(BUILD)/workloads/%: tests/workloads/%.go
	@mkdir -p $(@D)
	@GOCACHE='$(abspath build)/go' GOARCH=$(FOR_ARCH:x86_64=amd64) GOFLAGS=-buildvcs=false go build -o $@ $<

# A family of workloads that needs rules of its own has a directory.
include $(wildcard tests/workloads/*/rules.mk)

workloads: $(WORKLOADS)

test-programs: all static workloads $(BUILD)/sanitized/procstat $(UNIT_TESTS)

# ARGS go to pytest: make test ARGS='-k spinner'
test:
	@$(PACKAGES) install build static test demo
	@$(MAKE) $(JOBS) test-programs
	@$(PYTEST) tests/lint tests/unit tests/scenarios -m 'not lengthy' -n 8 $(IN_ORDER) $(ARGS)

stress:
	@$(PACKAGES) install build test
	@$(MAKE) $(JOBS) all workloads
	@PROCSTAT_STRESS=1 timeout 30m env $(PYTEST) -rP tests/integration/test_overload.py \
		tests/integration/test_soak.py $(ARGS)

test-integration:
	@$(PACKAGES) install build test demo deb integration
	@$(MAKE) $(JOBS) all workloads $(BUILD)/workloads/delayer $(BUILD)/unit/listing
	@$(PYTEST) tests/integration tests/scenarios -m lengthy -n 3 $(IN_ORDER) $(ARGS)

test-runtimes:
	@$(PACKAGES) install build test integration runtimes
	@$(MAKE) $(JOBS) all workloads
	@tests/runtimes.sh $(abspath build/runtimes)
	@PROCSTAT_RUNTIMES=$(abspath build/runtimes) $(PYTEST) \
		$(addprefix tests/integration/test_,inside.py own_profilers.py postgres.py) $(ARGS)

# ARGS go to tests/vm/run.py: make test-vm ARGS='--kernel 6.1 --boot plain -k spinner'
test-vm:
	@$(PACKAGES) install build static test demo vm
	@$(MAKE) $(JOBS) all static workloads
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) tests/vm/run.py $(ARGS)

test-kernels:
	@$(MAKE) test-vm ARGS='--boot counts $(ARGS)'

FUZZERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZED := $(patsubst %.c,$(BUILD)/fuzzed/%.o,$(filter-out src/main.c,$(SOURCES)))
FUZZ_SECONDS ?= 60
RUN := tests/fixtures/schema-1.jsonl

$(BUILD)/fuzzed/%.o: %.c | prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "FUZZ  $<"
	@$(CLANG) $(HOST_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

$(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(FUZZED)
	@mkdir -p $(@D)
	@$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

# What a fuzzer learns stays in build/fuzz, and so does any input that it fails on.
fuzz:
	@$(PACKAGES) install build test fuzz
	@$(MAKE) $(JOBS) $(FUZZERS) workloads
	@mkdir -p $(FUZZERS:=.corpus)
	@cp $(addprefix $(BUILD)/workloads/,funcs throw libshelf.so.1 shelve spelled spelled-mini \
		go-table) $(BUILD)/fuzz/elf.corpus
	@cp $(BUILD)/workloads/hotspots $(BUILD)/workloads/throw $(BUILD)/fuzz/unwind.corpus
	@printf '1000 20 JS:*f a.js\n0x1010 0x8 void B.g()\r\n' >$(BUILD)/fuzz/perf_map.corpus/seed
	@printf 'usdt:/a:b:c # d\nk:e,t:f:g -> ur:"h"::i<j>(k)' >$(BUILD)/fuzz/chain.corpus/seed
	@for type in $$(cut -d'"' -f4 $(RUN) | sort -u); do \
		{ head -1 $(RUN); grep -m2 "^{.type.:.$$type\"" $(RUN); grep -m1 '^{.type.:.interval' $(RUN); } \
		>$(BUILD)/fuzz/replay.corpus/$$type; done
	@for fuzzer in $(FUZZERS); do $$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-close_fd_mask=2 -verbosity=0 -print_final_stats=1 -artifact_prefix=$$fuzzer- $$fuzzer.corpus || exit; done

$(BUILD)/bench/%.bpf.o: tests/bench/%.bpf.c
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/bench/floor: tests/bench/floor.c $(BUILD)/bench/floor.bpf.o $(OBJECTS)
	@$(CC) $(HOST_FLAGS) -O2 -o $@ $< $(filter-out %/main.o,$(OBJECTS)) $(LDLIBS)

bench-programs: all $(BUILD)/bench/floor workloads

bench:
	@$(PACKAGES) install build test demo bench
	@$(MAKE) $(JOBS) bench-programs
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) tests/bench/bench.py $(ARGS)

-include $(FUZZED:.o=.d) $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzzed/tests/%.d)
-include $(SANITIZED:.o=.d) $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/sanitized/tests/%.d)
