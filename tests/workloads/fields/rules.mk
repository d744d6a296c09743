# A BPF program that reads kernel fields as procstat does, and a loader that renames them first.

WORKLOADS += $(addprefix $(BUILD)/workloads/,fields fields.bpf.o)

$(BUILD)/workloads/fields.bpf.o: tests/workloads/fields/fields.bpf.c \
		$(addprefix bpf/kernel/,kernel.bpf.h arch.bpf.h fields.bpf.h) | prerequisites
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/workloads/fields: tests/workloads/fields/fields.c tests/workloads/workload.h
	@mkdir -p $(@D)
	@$(CC) $(HOST_FLAGS) -O2 -o $@ $< $(LDLIBS)
