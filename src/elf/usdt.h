/* SPDX-License-Identifier: MIT */
/* A file's USDT probes, from the notes that <sys/sdt.h> leaves. Their arguments are never read. */
#pragma once

#include "elf/object.h"

/* One site of a probe. The strings belong to the object. */
struct usdt {
	u64 address;
	u64 semaphore; /* its address, or 0 for none */
	const char *provider;
	const char *name;
};

/* Appends a struct usdt, for the caller to free, for each site. Returns 0 or -ENOMEM. */
int object_read_usdts(const struct object *object, struct vec *usdts);
