# make          build build/procstat; installs nothing
# make install  put it under PREFIX (/usr/local), in DESTDIR if that is set; make uninstall undoes it
# make deb      build a Debian package in build/
# These run as root, and install what is missing:
# make demo     watch a throw-away nginx under load
# make test     unit and scenario tests
# make test-integration  the packages, the man page, completion, and reports in the programs that read them
# make test-vm  the scenarios on Debian's kernels in QEMU
# make stress   overload at full size, and a ten-minute soak
# make bench    overhead, beside bpftrace and the rest
# make fuzz     the parsers under libFuzzer, for FUZZ_SECONDS each
# make lint     formatting and static checks

BUILD := build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PYTHON ?= /usr/bin/python3
JOBS := -j$(shell nproc)
PACKAGES := packaging/packages.sh

LIBRARIES := libbpf libelf libtracefs libtraceevent jansson libseccomp libdw zlib
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(CI)$(WERROR),-Werror)
# -iquote, because "bpf/" is this project's directory and <bpf/> is libbpf's.
INCLUDES := -iquote . -iquote src
HOST_FLAGS = -std=gnu11 -D_GNU_SOURCE $(INCLUDES) -isystem $(BUILD)/bpf $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) capstone))
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm

BPF_ARCH ?= $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(shell uname -m)))
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) $(INCLUDES) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch) $(WARNINGS) '-fdebug-prefix-map=$(CURDIR)=.'

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SOURCES := $(filter-out $(BPF_SOURCES),$(wildcard src/*.c src/*/*.c bpf/*.c tracefs/*.c \
	reports/*.c reports/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/bpf/%.skel.h)

.PHONY: all prerequisites bpf-arm64 demo lint format clean
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory

all: $(BUILD)/procstat

prerequisites:
	@CC='$(CC)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' $(PACKAGES) check build

$(BUILD)/procstat: $(OBJECTS)
	@echo "LINK  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# -MD and not -MMD: the skeletons count as system headers, which keeps their warnings out.
$(BUILD)/obj/%.o: %.c | prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "CC    $<"
	@$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

PAGE_ASSETS := reports/html/page.css reports/html/page.js
$(BUILD)/obj/reports/html/page.o $(BUILD)/sanitized/reports/html/page.o: $(PAGE_ASSETS)

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | prerequisites
	@mkdir -p $(@D)
	@echo "BPF   $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# Linking the one object drops its DWARF and keeps its BTF.
$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@$(BPFTOOL) gen object $(@:.skel.h=.linked.o) $<
	@$(BPFTOOL) gen skeleton $(@:.skel.h=.linked.o) name $*_bpf >$@

bpf-arm64:
	@$(MAKE) BUILD=$(BUILD)/arm64 BPF_ARCH=arm64 $(SKELETONS:$(BUILD)/%=$(BUILD)/arm64/%)

demo:
	@$(PACKAGES) install build demo
	@$(MAKE) $(JOBS) all
	@tests/demo.sh

C_FILES = $(shell find src bpf tracefs reports packaging tests -name '*.[ch]' -o -name '*.cc')

lint:
	@$(PACKAGES) install build test lint
	@$(MAKE) $(JOBS) WERROR=1 all bpf-arm64
	@clang-format --dry-run -Werror $(C_FILES)
	shellcheck .ci/run $(shell find packaging tests -name '*.sh' -o -name '*.bash')
	tsc --checkJs --allowJs --strict --noEmit --target es2020 --typeRoots reports/html reports/html/page.js
	$(PYTHON) -m flake8 tests
	@! gofmt -l tests | grep .
	@$(MAKE) $(JOBS) -k $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))

tidy/%:
	@echo "TIDY  $*"
	@out=$$(clang-tidy --quiet $* -- $(if $(filter %.bpf.c,$*),$(BPF_FLAGS),$(HOST_FLAGS)) 2>&1) || \
		{ echo "$$out"; exit 1; }

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

include packaging/install.mk tests/tests.mk
-include $(OBJECTS:.o=.d) $(SKELETONS:.skel.h=.bpf.d)
