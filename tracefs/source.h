/* SPDX-License-Identifier: MIT */
/*
 * The ftrace source: it reads the trace in order of time, and ends its intervals.
 *
 * An overrun drops that CPU's open slice, and every open wait, since a wait can end on any CPU.
 * After the gap, the tracker reads /proc again.
 *
 * What must be undone in tracefs is written in tracefs itself, in the names of the instances, so
 * that note lasts exactly as long as the changes do. One function removes whatever has no living
 * owner. The run, its watchdog and the next run all call it.
 */
#pragma once

#include "source/source.h"

extern const struct source_ops ftrace_source;
