/* SPDX-License-Identifier: MIT */
/* Node.js: names V8's JavaScript frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops node_ops;
