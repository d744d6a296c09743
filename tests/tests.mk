# Tests, their workloads and the benchmark. GNUmakefile includes this.

SANITIZE := -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
SANITIZED := $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
PYTEST = PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest

.PHONY: test test-vm test-programs bench bench-programs

$(BUILD)/sanitized/%.o: %.c | prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "ASAN  $<"
	@$(CC) $(HOST_FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

$(BUILD)/sanitized/all.a: $(filter-out %/main.o,$(SANITIZED))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sanitized/procstat: $(SANITIZED)
	@$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS)

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/all.a
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/workloads/%: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@echo "CC    $<"
	@$(CC) $(HOST_FLAGS) -O2 -pthread -o $@ $<

test-programs: all $(BUILD)/sanitized/procstat $(UNIT_TESTS) $(WORKLOADS)

# ARGS go to pytest: make test ARGS='-k spinner'
test:
	@$(PACKAGES) install build test demo
	@$(MAKE) $(JOBS) test-programs
	@$(PYTEST) tests $(ARGS)

# ARGS go to tests/vm/run.py: make test-vm ARGS='--kernel 6.1 --boot plain -k spinner'
test-vm:
	@$(PACKAGES) install build test demo vm
	@$(MAKE) $(JOBS) all $(WORKLOADS)
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) tests/vm/run.py $(ARGS)

$(BUILD)/bench/%.bpf.o: tests/bench/%.bpf.c
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/bench/floor: tests/bench/floor.c $(BUILD)/bench/floor.bpf.o
	@$(CC) $(HOST_FLAGS) -O2 -o $@ $< $(LDLIBS)

bench-programs: all $(BUILD)/bench/floor $(WORKLOADS)

bench:
	@$(PACKAGES) install build bench
	@$(MAKE) $(JOBS) bench-programs
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) tests/bench/bench.py $(ARGS)

-include $(SANITIZED:.o=.d) $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/sanitized/tests/%.d)
