/* SPDX-License-Identifier: MIT */
/* Node.js: names V8's JavaScript frames, by the layout that its v8dbg_ symbols give. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops node_ops;
