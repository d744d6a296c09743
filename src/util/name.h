/* SPDX-License-Identifier: MIT */
/* The syntax of demangled C++ and Rust names, and of Go's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether @byte can be part of an identifier. */
bool name_is_word(char byte);

/*
 * If a C++ operator's name starts at @at, and its symbol could be taken for a bracket or a
 * separator, as in "operator<<", returns its length. Otherwise 0. The text runs from @start to
 * @end, or to its terminator if @end is NULL.
 */
size_t name_operator_length(const char *start, const char *at, const char *end);

/* What follows the bracket that closes the (, <, [ or { at @open. NULL if none closes it. */
const char *name_group_end(const char *open);

/* Removes all parameters and template arguments in place: a<int>::f(char) becomes a::f. */
void name_drop_arguments(char *name);

/* A Rust name that goes through an impl block. The lengths are ints, for "%.*s". */
struct rust_method {
	const char *type;
	int type_length;
	const char *trait; /* NULL for a method of the type itself */
	int trait_length;
	const char *rest; /* from the "::" before the method's name */
};

/* Splits <T>::f, <T as Trait>::f, m::<impl T>::f and m::<impl Trait for T>::f. False for others. */
bool name_split_rust_method(const char *name, struct rust_method *method);
