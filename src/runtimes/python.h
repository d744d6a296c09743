/* SPDX-License-Identifier: MIT */
/* CPython: names the frames that BPF has captured, and puts them in the interpreter's place. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops python_ops;
