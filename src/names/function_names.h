/* SPDX-License-Identifier: MIT */
/* What a function is called in its symbol, by the demangler and in reports. */
#pragma once

#include "elf/symtab.h"

#define PRIMARY_SPELLINGS 4
#define QUALIFIER_SIZE 256
#define QUALIFIER_EXACT "exact"

/* A function's primary spellings: those that come straight from its symbol and the demangler. */
struct function_names {
	const char *name;	     /* the symbol, without a version */
	const struct symbol *symbol; /* NULL for a function of the kernel */
	bool go;		     /* it is in a Go program */
	char *with_version;    /* NAME@VERSION; NULL if it has no version but the default one */
	const char *versioned; /* `with_version`, or `name` if that is NULL */
	char *bare;	       /* demangled without parameters; NULL if it is not mangled */
	char *full;	       /* demangled with parameters; NULL if it is not mangled */
	char *original;	       /* for a compiler's clone such as f.isra.0, "f"; else NULL */
	const char *shown;     /* what reports call it */
	bool has_return_type;  /* `full` begins with a return type, as a C++ template's does */
	const char *primary[PRIMARY_SPELLINGS]; /* `name`, `bare`, `full` and `original` */
};

/* Set the first three fields and zero the rest. Returns 0 or -ENOMEM; release it either way. */
int function_names_fill(struct function_names *names);
void function_names_release(struct function_names *names);

/*
 * Writes what may follow "NAME@" to tell the function from others of its name: its version, its
 * kind of constructor or destructor, its Rust hash, or else QUALIFIER_EXACT. Returns @out.
 */
char *function_qualifier(const struct function_names *names, char out[QUALIFIER_SIZE]);

/* Whether @symbol is like f.part.N: a piece of f that f itself calls, and so not a clone of f. */
bool symbol_is_part(const char *symbol);

/* The "h" and 16 digits that end a symbol in Rust's legacy mangling, or NULL. */
const char *rust_hash(const char *symbol);
