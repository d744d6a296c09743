# Programs that mislead a profiler, or that it could harm.

WORKLOADS += $(addprefix $(BUILD)/workloads/,tricky tricky-debug-frame tricky-hardened \
	tricky-static libplugin-red.so libplugin-tan.so go-frames)

TRICKY_FLAGS := -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf -fno-builtin
$(BUILD)/workloads/tricky-debug-frame: TRICKY_FLAGS += -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables
$(BUILD)/workloads/tricky-static: TRICKY_FLAGS += -static -DSTATICALLY_LINKED
$(BUILD)/workloads/tricky-hardened: TRICKY_FLAGS += -Wl,-z,now \
	$(if $(filter arm64,$(FOR_ARCH)),-mbranch-protection=standard,-fcf-protection -Xlinker -zibtplt)

$(addprefix $(BUILD)/workloads/tricky,-debug-frame -hardened -static) $(BUILD)/workloads/tricky: \
		tests/workloads/profiled/tricky.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) $(TRICKY_FLAGS) -o $@ $<

$(BUILD)/workloads/libplugin-%.so: tests/workloads/profiled/plugin.c
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) $(TRICKY_FLAGS) -DWORK=work_$* -fPIC -shared -o $@ $<
