# make          build build/procstat; installs nothing
# make static   build build/static/procstat, one file that needs no library
# make install  put it under PREFIX (/usr/local), in DESTDIR if that is set; make uninstall undoes it
# make deb      build a Debian package in build/
# ARCH=arm64 or ARCH=x86_64 cross-compiles, into build/ARCH; see docs/building.md.
# These run as root, and install what is missing:
# make sysroot  with ARCH: unpack the libraries to cross-compile against
# make demo     watch a throw-away nginx under load
# make test     unit and scenario tests
# make test-integration  the packages, the man page, completion, and reports in the programs that read them
# make test-runtimes  other versions of each runtime; it needs micromamba
# make test-kernels  every BPF program loads, and counts are exact, on the oldest, newest and arm64 kernels
# make test-vm  all the scenarios on Debian's kernels in QEMU
# make stress   overload at full size, and a ten-minute soak
# make bench    overhead, beside bpftrace and the rest
# make fuzz     the parsers under libFuzzer, for FUZZ_SECONDS each
# make lint     formatting and static checks

arch_of = $(patsubst amd64,x86_64,$(patsubst aarch64,arm64,$(firstword $(subst -, ,$1))))
OWN_ARCH := $(call arch_of,$(shell uname -m))
ifeq ($(origin ARCH),command line)
FOR_ARCH := $(call arch_of,$(ARCH))
else
FOR_ARCH := $(or $(call arch_of,$(shell $(CC) -dumpmachine 2>/dev/null)),$(OWN_ARCH))
endif
ifeq ($(filter x86_64 arm64,$(FOR_ARCH)),)
$(error procstat runs on x86_64 and arm64, not on $(FOR_ARCH))
endif
TRIPLET := $(FOR_ARCH:arm64=aarch64)-linux-gnu
CROSS := $(filter-out $(OWN_ARCH),$(FOR_ARCH))

BUILD := build$(CROSS:%=/%)
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PYTHON ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
JOBS := -j$(shell nproc)
PACKAGES := packaging/packages.sh

# NATIVE_CC builds the one program that the build itself runs.
ifdef CROSS
CC := $(if $(filter default,$(origin CC)),$(TRIPLET)-gcc,$(CC))
CXX := $(if $(filter default,$(origin CXX)),$(TRIPLET)-g++,$(CXX))
NATIVE_CC ?= cc
SYSROOT ?= $(abspath $(wildcard $(BUILD)/sysroot))
LIBRARY_PATHS := $(addprefix $(SYSROOT)/usr/,lib/$(TRIPLET) lib64 lib share)
PKG_CONFIG_SEARCH := PKG_CONFIG_SYSROOT_DIR='$(SYSROOT)' \
	PKG_CONFIG_LIBDIR='$(subst $() ,:,$(LIBRARY_PATHS:=/pkgconfig))'
endif
NATIVE_CC ?= $(CC)
SYSROOT_FLAG := $(if $(SYSROOT),--sysroot=$(SYSROOT))
pkg_config = $(shell $(PKG_CONFIG_SEARCH) $(PKG_CONFIG) $1 2>/dev/null)
CHECK_PACKAGES = $(PKG_CONFIG_SEARCH) PKG_CONFIG='$(PKG_CONFIG)' CC='$(CC) $(SYSROOT_FLAG)' \
	CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' CROSS=$(CROSS) $(PACKAGES) check

LIBRARIES := libbpf libelf libtracefs libtraceevent jansson libseccomp libdw zlib liblzma ncursesw
DISASSEMBLER := $(if $(filter x86_64,$(FOR_ARCH)),capstone)
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(CI)$(WERROR),-Werror)
# -iquote, because "bpf/" is this project's directory and <bpf/> is libbpf's.
INCLUDES := -iquote . -iquote src
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(call pkg_config,--cflags $(LIBRARIES) $(DISASSEMBLER)))
LANGUAGE := -std=gnu11 -D_GNU_SOURCE $(INCLUDES) $(WARNINGS)
HOST_FLAGS := $(LANGUAGE) $(SYSROOT_FLAG) -isystem $(BUILD)/bpf $(LIBRARY_FLAGS)
LDLIBS := $(SYSROOT_FLAG) $(call pkg_config,--libs $(LIBRARIES)) -liberty -lm -pthread

# The BPF programs take only types from the system's headers, so this machine's serve for either.
BPF_ARCH ?= $(FOR_ARCH:x86_64=x86)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) $(INCLUDES) \
	$(if $(SYSROOT),-idirafter $(SYSROOT)/usr/include) \
	-idirafter /usr/include/$(OWN_ARCH:arm64=aarch64)-linux-gnu \
	$(WARNINGS) '-fdebug-prefix-map=$(CURDIR)=.'

BPF_SOURCES := $(wildcard bpf/kernel/*.bpf.c)
SOURCES := $(filter-out $(BPF_SOURCES),$(wildcard src/*.c src/*/*.c bpf/*/*.c tracefs/*.c \
	tracefs/*/*.c reports/*.c reports/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(BPF_SOURCES:bpf/kernel/%.bpf.c=$(BUILD)/bpf/%.skel.h)

.PHONY: all static sysroot prerequisites static-prerequisites bpf-arm64 demo lint format clean
.PHONY: lint-bpf lint-structure lint-host-headers lint-bpf-headers
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory

all: $(BUILD)/procstat

prerequisites:
	@$(CHECK_PACKAGES) build

$(BUILD)/procstat: $(OBJECTS)
	@echo "LINK  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# -MD and not -MMD: the skeletons count as system headers, which keeps their warnings out.
$(BUILD)/obj/%.o: %.c | prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "CC    $<"
	@$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# Only the few files that test STATIC_BUILD are compiled again.
STATIC_SOURCES := $(shell grep -l STATIC_BUILD $(SOURCES))
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/obj/%.o)

static: $(BUILD)/static/procstat

static-prerequisites: prerequisites
	@$(CHECK_PACKAGES) static

$(BUILD)/static/obj/%.o: %.c | static-prerequisites $(SKELETONS)
	@mkdir -p $(@D)
	@echo "CC    $< (static)"
	@$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -DSTATIC_BUILD -MD -MP -c -o $@ $<

# glibc warns of each function that could load a library. procstat keeps them from doing so.
$(BUILD)/static/procstat: $(STATIC_OBJECTS) $(filter-out $(STATIC_SOURCES:%.c=$(BUILD)/obj/%.o),$(OBJECTS))
	@echo "LINK  $@"
	@out=$$($(CC) $(CFLAGS) $(LDFLAGS) $(SYSROOT_FLAG) -static -s -o $@ $^ \
		$(call pkg_config,--static --libs $(LIBRARIES) $(DISASSEMBLER)) -liberty -lm -pthread 2>&1) || \
		{ echo "$$out" >&2; exit 1; }

sysroot:
	$(if $(CROSS),,$(error make sysroot is for another architecture, as with ARCH=arm64))
	@CROSS=$(CROSS) $(PACKAGES) install cross
	@packaging/debian.sh sysroot $(BUILD)/sysroot $(CROSS) $(SYSROOT_EXTRAS)
	@# So that whoever ran this with sudo can go on to build without it.
	@$(if $(filter build/%,$(BUILD)),chown --reference=. build $(BUILD))

PAGE_ASSETS := reports/html/page.css reports/html/page.js
$(BUILD)/obj/reports/html/document.o $(BUILD)/sanitized/reports/html/document.o: $(PAGE_ASSETS)

$(BUILD)/bpf/kernel/%.bpf.o: bpf/kernel/%.bpf.c | prerequisites
	@mkdir -p $(@D)
	@echo "BPF   $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# Linking the one object drops its DWARF and keeps its BTF.
$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/kernel/%.bpf.o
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
	@$(MAKE) $(JOBS) -k lint-bpf lint-structure lint-host-headers lint-bpf-headers
	@clang-format --dry-run -Werror $(C_FILES)
	shellcheck .ci/run $(shell find packaging tests -name '*.sh' -o -name '*.bash')
	tsc --checkJs --allowJs --strict --noEmit --target es2020 --typeRoots reports/html reports/html/page.js
	$(PYTHON) -m flake8 tests
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy --exclude /test_ tests/lint
	@! gofmt -l tests | grep .
	@$(MAKE) $(JOBS) -k $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))

# ARGS=--all prints the frames and the stack of every program.
lint-bpf: $(SKELETONS) bpf-arm64
	@$(PYTHON) tests/lint/bpf_stack.py $(ARGS) $(BPF_OBJECTS) $(BPF_OBJECTS:$(BUILD)/%=$(BUILD)/arm64/%)

# Layers, cycles and the spread of views. ARGS=--all prints the files that name each view.
lint-structure: $(OBJECTS)
	@$(PYTHON) -B tests/lint/structure.py $(ARGS) --objects $(BUILD)/obj .

# Each header compiles alone. The build has already shown that of a .c file's first include.
HEADERS = $(filter-out tests/%,$(filter %.h,$(C_FILES)))
FIRST_INCLUDES = $(shell grep -hm1 '^.include' $(SOURCES) | cut -sd'"' -f2)
HOST_HEADERS = $(filter-out %.bpf.h $(FIRST_INCLUDES) $(FIRST_INCLUDES:%=src/%),$(HEADERS))
BPF_HEADERS = $(filter %.bpf.h %abi.h bpf/abi/% src/account/%,$(HEADERS))
COMPILE_ALONE := -fsyntax-only -Werror -Wno-unused-function -Wno-undefined-internal -x c-header

lint-host-headers: $(SKELETONS)
	@$(CLANG) $(HOST_FLAGS) $(COMPILE_ALONE) $(HOST_HEADERS)

lint-bpf-headers:
	@$(CLANG) $(BPF_FLAGS) $(COMPILE_ALONE) $(BPF_HEADERS)

tidy/%:
	@echo "TIDY  $*"
	@out=$$(clang-tidy --quiet $* -- $(if $(filter %.bpf.c,$*),$(BPF_FLAGS),$(HOST_FLAGS)) 2>&1) || \
		{ echo "$$out"; exit 1; }

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

include packaging/install.mk tests/tests.mk
-include $(OBJECTS:.o=.d) $(STATIC_OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
