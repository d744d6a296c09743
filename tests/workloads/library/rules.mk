# A library with symbol versions and an IFUNC, and a program that uses it.

WORKLOADS += $(addprefix $(BUILD)/workloads/,libshelf.so.1 shelve)

$(BUILD)/workloads/libshelf.so.1: $(addprefix tests/workloads/library/libshelf,.c .map)
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -fPIC -shared -o $@ $< \
		-Wl,-soname=$(@F),-Bsymbolic,--build-id,--version-script=$(lastword $^)

$(BUILD)/workloads/shelve: tests/workloads/library/shelve.c $(BUILD)/workloads/libshelf.so.1
	@$(CC) $(HOST_FLAGS) -O2 -o $@ $^ -Wl,-z,now,-rpath='$$ORIGIN'
