/* SPDX-License-Identifier: MIT */
/* HotSpot: unwinds and names Java's frames, and tells its locks from its idle threads. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_ops java_ops;
