/* SPDX-License-Identifier: MIT */
/* A hint for clang's analyzer. Include this before a skeleton that bpftool has generated. */
#pragma once

#ifdef __clang_analyzer__
/* The analyzer assumes that no library function frees its argument. This one does. */
struct bpf_object_skeleton;
__attribute__((ownership_takes(malloc, 1))) void
bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);
#endif
