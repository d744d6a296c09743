// SPDX-License-Identifier: MIT
/* Which of a made-up program's functions each way of writing a name finds. */
#include "names/func_pattern.h"

#include <string.h>

#include "unit.h"

/* A function is known by a letter: the first of a program's is "a". */
struct example {
	const char *pattern;
	const char *found;
};

static void add_function(struct object *object, const char *name)
{
	struct symbol *symbol = vec_push_new(&object->symbols, sizeof(*symbol) + strlen(name) + 1);
	size_t length = strcspn(name, "@");

	symbol->address = 'a' + object->symbols.count - 1;
	memcpy(symbol->name, name, length);
	symbol->cold = symbol_is_cold(name);
	if (name[length] && name[length + 1] == '@')
		symbol->default_version = name + length + 2;
	else if (name[length])
		symbol->version = name + length + 1;
}

/* Both lists end in a NULL. */
static void check(const char *const *symbols, const struct example *examples, bool go)
{
	struct object object = {
		.path = "/bin/p", .program = true, .symbols_read = true, .go = go
	};
	struct scope scope = { .proc = -1 };

	assert_int_equal(vec_push(&scope.objects, &object), 0);
	while (*symbols)
		add_function(&object, *symbols++);
	for (; examples->pattern; examples++) {
		struct vec matches = { 0 };
		const struct match *match;
		struct error error;
		char found[32] = "";

		match_pattern(&scope, examples->pattern, &matches, &error);
		vec_for_each(match, &matches)
			found[strlen(found)] = (char)match->address;
		vec_clear(&matches, match_free);
		if (strcmp(found, examples->found) != 0)
			fail_msg("%s finds \"%s\", not \"%s\"", examples->pattern, found,
				 examples->found);
	}
	vec_clear(&object.symbols, free);
	vec_clear(&scope.objects, NULL);
}

static void c_names(void **state)
{
	static const char *const symbols[] = {
		"f",		/* a */
		"f.isra.0",	/* b */
		"f.part.0",	/* c */
		"f.cold",	/* d */
		"get@@V2",	/* e */
		"get@V1",	/* f */
		"twin",		/* g */
		"twin",		/* h */
		"g.__uniq.123", /* i */
		NULL,
	};
	static const struct example examples[] = {
		{ "f", "ab" },
		{ "f*", "abc" },
		{ "[fg]", "abi" },
		{ "uprobe:/bin/p:f", "ab" },
		{ "uprobe:f@exact", "a" },
		{ "get", "ef" },
		{ "u:get@V1", "f" },
		{ "u:get@V2", "e" },
		{ "get@@V2@/bin/p", "e" },
		{ "twin@0x68@/bin/p", "h" },
		{ "u:twin@0x0000000000000068", "h" },
		{ "u:twin@0x69", "" },
		{ "f@exact", "a" },
		{ NULL },
	};

	check(symbols, examples, false);
}

static void cxx_names(void **state)
{
	static const char *const symbols[] = {
		"_ZNK4shop4Till4nameB5cxx11Ev",	 /* a: shop::Till::name[abi:cxx11]() const */
		"_ZN4shop4Till3sumEPi",		 /* b: shop::Till::sum(int*) */
		"_ZN4shop4Till3sumEPPi",	 /* c: shop::Till::sum(int**) */
		"_ZN4shop4Till3sumEPi.isra.0",	 /* d */
		"_ZN4shop4Till5weighIiEET_S2_",	 /* e: int shop::Till::weigh<int>(int) */
		"_ZN4shop4TillD0Ev",		 /* f */
		"_ZN4shop4TillD2Ev",		 /* g */
		"_ZN4shop4TillixEi",		 /* h: shop::Till::operator[](int) */
		"_ZN4shop3BoxIicE3putIlEEvT_",	 /* i: void shop::Box<int, char>::put<long>(long) */
		"_ZN4shop12_GLOBAL__N_14hideEv", /* j: shop::(anonymous namespace)::hide() */
		"_ZN4shop2v24openEv",		 /* k: shop::v2::open() */
		"_ZN4shop2v24shutEv",		 /* l */
		"_ZN4shop4shutEv",		 /* m */
		"_ZZN4shop4workEiENKUlvE_clEv",	 /* n: shop::work(int)::{lambda()#1}::operator()()
						    const */
		"_ZN4shoplsIiEEvRNS_4TillET_",	 /* o: void shop::operator<< <int>(shop::Till&, int)
						  */
		"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendERKS4_", /* p */
		NULL,
	};
	static const struct example examples[] = {
		{ "shop::Till::*", "abcdefgh" },
		{ "shop::Till::name", "a" },
		{ "shop::Till::name()", "a" },
		{ "shop::Till::name() const", "a" },
		{ "shop::Till::name[abi:cxx11]", "a" },
		{ "shop::Till::sum", "bcd" },
		{ "shop::Till::sum(int*)", "bd" },
		{ "shop::Till::sum(int *)", "bd" },
		{ "shop::Till::sum(i*)", "bcd" },
		{ "uprobe:/bin/p:shop::Till::sum(int*)", "bd" },
		{ "uprobe:/bin/p:shop::Till::sum(int*)@exact", "b" },
		{ "shop::Till::sum@exact", "bc" },
		{ "shop::Till::weigh", "e" },
		{ "shop::Till::weigh(int)", "e" },
		{ "shop::Till::weigh<int>(int)", "e" },
		{ "shop::Till::weigh<char>", "" },
		{ "shop::Till::~Till", "fg" },
		{ "u:shop::Till::~Till@deleting", "f" },
		{ "shop::Till::operator[]", "h" },
		{ "shop::Box::*", "i" },
		{ "shop::Box<int,char>::put", "i" },
		{ "shop::hide", "j" },
		{ "shop::open", "k" },
		{ "shop::shut", "m" },
		{ "shop::work::*", "n" },
		{ "shop::work", "" },
		{ "shop::operator<<", "o" },
		{ "std::string::append(std::string const&)", "p" },
		{ "std::basic_string::append", "p" },
		{ NULL },
	};

	check(symbols, examples, false);
}

static void cxx_thunks_parts_and_return_types(void **state)
{
	static const char *const symbols[] = {
		"_ZN1C1gEv",		    /* a: C::g() */
		"_ZThn8_N1C1gEv",	    /* b: a non-virtual thunk to it */
		"_ZTv0_n24_N1C1gEv",	    /* c: a virtual one */
		"_ZTch0_h8_N1C1gEv",	    /* d: a covariant one */
		"_ZN1C1gEv.part.0",	    /* e */
		"_Z4pickIiEN1C4ItemET_",    /* f: C::Item pick<int>(int) */
		"_ZZNKR1C1hEvENKUlvE_clEv", /* g: a lambda in C::h() const & */
		NULL,
	};
	static const struct example examples[] = {
		{ "C::g", "abcd" },
		{ "C::g()", "abcd" },
		{ "C::g()@exact", "a" },
		{ "C::*", "abcdeg" },
		{ "C::h::*", "g" },
		{ "pick", "f" },
		{ "C::Item pick<int>(int)", "f" },
		{ "C::Item *", "f" },
		{ NULL },
	};

	check(symbols, examples, false);
}

/* The same program in each mangling. A pattern finds the same functions in both. */
static void rust_names(void **state)
{
	static const char *const legacy[] = {
		"_ZN1a4shop4Till4open17h18c8a1318c34cefeE",
		"_ZN1a4shop4Till4open28_$u7b$$u7b$closure$u7d$$u7d$17h759e96ba5b61e8afE",
		"_ZN47_$LT$a..shop..Till$u20$as$u20$a..shop..Ring$GT$4ring17h5e01d70abd320cefE",
		"_ZN1a5other31_$LT$impl$u20$a..shop..Till$GT$3far17he54c92871fb53c33E",
		"_ZN1a5other65_$LT$impl$u20$core..ops..drop..Drop$u20$for$u20$a..shop..Till$GT$4drop17hdd4df6e19950c340E",
		"_ZN1a4shop12Bag$LT$T$GT$3get17h9179d2a524a08c3dE.llvm.42",
		"_ZN59_$LT$$RF$a..shop..Bag$LT$T$GT$$u20$as$u20$a..shop..Ring$GT$4ring17hc773a81e4d6700a0E",
		"_ZN1a4shop5weigh17h00a824bddc63846aE",
		"_ZN1a4shop5weigh17h0b2350d24d94aca3E",
		"_ZN4core3ptr34drop_in_place$LT$a..shop..Till$GT$17ha9f8b16a07dca091E",
		NULL,
	};
	static const char *const v0[] = {
		"_RNvMNtCs6xxl1lAjzDf_1a4shopNtB2_4Till4open",		   /* a */
		"_RNCNvMNtCs6xxl1lAjzDf_1a4shopNtB4_4Till4open0B6_",	   /* b: its closure */
		"_RNvXs_NtCs6xxl1lAjzDf_1a4shopNtB4_4TillNtB4_4Ring4ring", /* c */
		"_RNvMNtCs6xxl1lAjzDf_1a5otherNtNtB4_4shop4Till3far",	   /* d */
		"_RNvXs_NtCs6xxl1lAjzDf_1a5otherNtNtB6_4shop4TillNtNtNtCsgEmfK2I1SDS_4core3ops4drop4Drop4drop", /* e */
		"_RNvMs0_NtCs6xxl1lAjzDf_1a4shopINtB5_3BaghE3getB7_.llvm.42",	  /* f */
		"_RNvXs1_NtCs6xxl1lAjzDf_1a4shopRINtB5_3BaglENtB5_4Ring4ringB7_", /* g: of &Bag */
		"_RINvNtCs6xxl1lAjzDf_1a4shop5weighAhj3_EB4_", /* h: of [u8; 3] */
		"_RINvNtCs6xxl1lAjzDf_1a4shop5weighhEB4_",     /* i: of u8 */
		"_RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeNtNtCs6xxl1lAjzDf_1a4shop4TillEBK_", /* j */
		NULL,
	};
	static const struct example both[] = {
		{ "a::shop::*", "abcdefghi" },
		{ "a::shop::Till::*", "abcde" },
		{ "shop::Till::*", "abcde" },
		{ "a::shop::Till::open", "a" },
		{ "<a::shop::Till>::open", "a" },
		{ "a::shop::Till::open::{{closure}}", "b" },
		{ "a::shop::Till::ring", "c" },
		{ "<a::shop::Till as a::shop::Ring>::ring", "c" },
		{ "<a::shop::Till as core::ops::drop::Drop>::drop", "e" },
		{ "a::shop::Ring::ring", "cg" },
		{ "core::ops::drop::Drop::drop", "e" },
		{ "core::*", "j" },
		{ "a::shop::Bag::*", "fg" },
		{ "a::shop::weigh", "hi" },
		{ "core::ptr::drop_in_place<a::shop::Till>", "j" },
		{ NULL },
	};
	static const struct example in_legacy[] = {
		{ "a::shop::weigh::h0b2350d24d94aca3", "i" },
		{ "u:a::shop::weigh@h00a824bddc63846a", "h" },
		{ "a::other::*", "de" },
		{ NULL },
	};
	static const struct example in_v0[] = {
		{ "a::shop::weigh::<[u8; 3]>", "h" },
		{ "a::shop::weigh<u8>", "i" },
		{ "a::shop::Bag<u8>::get", "f" },
		{ "a::shop::Till::open::{closure#0}", "b" },
		{ NULL },
	};

	check(legacy, both, false);
	check(legacy, in_legacy, false);
	check(v0, both, false);
	check(v0, in_v0, false);
}

static void go_names(void **state)
{
	static const char *const symbols[] = {
		"main.(*Server).Serve",		      /* a */
		"main.Server.Size",		      /* b */
		"main.(*Server).Size",		      /* c: the wrapper of b */
		"main.(*WebServer).Serve",	      /* d */
		"main.First[go.shape.int]",	      /* e */
		"main.(*Box[go.shape.[]int_0]).Put",  /* f */
		"net/http.(*Client).Do",	      /* g */
		"gopkg.in/yaml%2ev3.Marshal",	      /* h */
		"errors.New",			      /* i */
		"example.org/errors.New",	      /* j */
		"runtime.nanotime1.abi0",	      /* k */
		"runtime.args",			      /* l */
		"runtime.args.abi0",		      /* m: the wrapper of l */
		"main.(*Stack[go.shape.int_0]).Push", /* n */
		"main.(*Stack[int]).Push",	      /* o: the wrapper of n */
		NULL,
	};
	static const struct example examples[] = {
		{ "main.Server.*", "abc" },
		{ "main.Server.Serve", "a" },
		{ "main.(*Server).Serve", "a" },
		{ "main.Server.Size", "bc" },
		{ "main.Server.Size@exact", "b" },
		{ "main.(*Server).*", "ac" },
		{ "main.(*Stack[int]).Push", "no" },
		{ "main.(*Stack[int]).*", "no" },
		{ "main.First", "e" },
		{ "main.First[...]", "e" },
		{ "main.First[go.shape.int]", "e" },
		{ "main.First[int]", "e" },
		{ "main.Box[[]int].Put", "f" },
		{ "main.Box.*", "f" },
		{ "main.(*Box).Put", "f" },
		{ "net/http.Client.Do", "g" },
		{ "http.(*Client).Do", "g" },
		{ "http.*", "g" },
		{ "gopkg.in/yaml.v3.Marshal", "h" },
		{ "errors.*", "i" },
		{ "runtime.nanotime1", "k" },
		{ "runtime.args", "lm" },
		{ NULL },
	};

	check(symbols, examples, true);
}

UNIT_MAIN(cmocka_unit_test(cxx_thunks_parts_and_return_types), cmocka_unit_test(c_names),
	  cmocka_unit_test(cxx_names), cmocka_unit_test(rust_names), cmocka_unit_test(go_names))
