# Programs with awkward names, and programs whose names are not in a symbol table.

WORKLOADS += $(addprefix $(BUILD)/workloads/,spelled libspelled.so spelled-mini spelled-go \
	spelled-go-stripped go-table)
NAMES := tests/workloads/names
NAMES_OBJCOPY = $$($(CC) -print-prog-name=objcopy)

$(BUILD)/workloads/libspelled.so: $(NAMES)/libspelled.c
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -fPIC -shared -o $@ $< -Wl,-soname=$(@F)

# twin.c is compiled twice, so that two static functions have one name.
$(BUILD)/workloads/spelled: $(NAMES)/spelled.cc $(NAMES)/twin.c $(BUILD)/workloads/libspelled.so
	@$(CC) $(HOST_FLAGS) -O2 -DCALLER=call_left -c -o $@-left.o $(NAMES)/twin.c
	@$(CC) $(HOST_FLAGS) -O2 -DCALLER=call_right -c -o $@-right.o $(NAMES)/twin.c
	@$(CXX) $(SYSROOT_FLAG) $(WARNINGS) -O2 -o $@ $< $@-left.o $@-right.o $(lastword $^) \
		-Wl,-rpath='$$ORIGIN'

$(BUILD)/workloads/spelled-go $(BUILD)/workloads/spelled-go-stripped: $(NAMES)/spelled.go
	@mkdir -p $(@D)
	@GOCACHE='$(abspath build)/go' GOARCH=$(FOR_ARCH:x86_64=amd64) GOFLAGS=-buildvcs=false \
		go build $(if $(filter %-stripped,$@),-ldflags='-s -w') -o $@ $<

# Stripped, with MiniDebugInfo, as Fedora and RHEL ship their programs.
$(BUILD)/workloads/spelled-mini: $(BUILD)/workloads/spelled
	@$(NAMES_OBJCOPY) --only-keep-debug $< $@.debug
	@xz -0 --force $@.debug
	@$(NAMES_OBJCOPY) --strip-all --add-section .gnu_debugdata=$@.debug.xz $< $@
	@rm $@.debug.xz

$(BUILD)/workloads/go-table: $(NAMES)/go-table.S
	@mkdir -p $(@D)
	@$(CC) $(SYSROOT_FLAG) -nostdlib -static -no-pie -s -Wl,-z,max-page-size=4096 -o $@ $<
