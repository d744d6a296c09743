// SPDX-License-Identifier: MIT
/*
 * The static libraries of elfutils 0.192, which Debian 13 has, call five functions that they do not
 * contain. Each is one of <search.h>'s on a structure that begins with the tree's root. The rest of
 * that structure is a lock, which procstat's one thread does not need.
 */
#include <elfutils/version.h>

#if defined(STATIC_BUILD) && _ELFUTILS_VERSION == 192

#include <search.h>
#include <stdlib.h>

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_node)(void *))
{
	tdestroy(*root, free_node);
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison_fn_t compare)
{
	return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
	return tdelete(key, root, compare);
}

#endif
