# Programs that a probe could harm or misread. On x86-64, fragile is built with retpolines.

WORKLOADS += $(addprefix $(BUILD)/workloads/,libfragile.so fragile)
RETPOLINES = $(if $(findstring clang,$(CC)),-mretpoline,-mindirect-branch=thunk -fcf-protection=none)

$(BUILD)/workloads/libfragile.so: tests/workloads/fragile/libfragile.cc
	@mkdir -p $(@D)
	@$(CXX) $(SYSROOT_FLAG) $(WARNINGS) -O2 -fPIC -shared -o $@ $< -Wl,-soname=$(@F)

$(BUILD)/workloads/fragile: tests/workloads/fragile/fragile.c $(BUILD)/workloads/libfragile.so
	@$(CC) $(HOST_FLAGS) -O2 -o $@ $^ -Wl,-rpath='$$ORIGIN',--allow-shlib-undefined \
		$(if $(filter x86_64,$(FOR_ARCH)),$(RETPOLINES))
