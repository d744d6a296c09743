// SPDX-License-Identifier: MIT
// Functions whose names are hard to write or to tell apart. Most are called 20 times.
#include <string>

#define KEPT __attribute__((noipa))

extern "C" {
int call_left(int value);
int call_right(int value);
void spelled_tick(void);

// What the optimizer makes of a function that some callers give a constant.
KEPT int scale(int value)
{
	return value * 3;
}

KEPT int scale_copy(int value) __asm__("scale.constprop.0");
int scale_copy(int value)
{
	return value * 5;
}
}

namespace shop
{
struct Till {
	int total = 0;

	KEPT virtual ~Till()
	{
	}

	KEPT std::string name() const
	{
		return "till";
	}

	KEPT int sum(int *value)
	{
		return *value;
	}

	KEPT int sum(int **value)
	{
		return **value;
	}

	KEPT int operator[](int index)
	{
		return index;
	}

	KEPT Till *operator->()
	{
		return this;
	}

	KEPT Till &operator<<(int value)
	{
		total += value;
		return *this;
	}

	KEPT int operator,(int value)
	{
		return value;
	}

	template <typename T> KEPT T weigh(T value)
	{
		return value;
	}
};

KEPT int operator""_kg(unsigned long long value)
{
	return (int)value;
}

// Its name, spelled out, is longer than a probe may be.
template <typename A, typename B> struct Pair {
};
template <typename T> using Square = Pair<Pair<T, T>, Pair<T, T>>;

KEPT int stack(Square<Square<Square<Square<int>>>> *)
{
	return 1;
}
} // namespace shop

// A call through the second base goes to a thunk, which jumps to the method or is a copy of it.
struct First {
	virtual ~First() = default;
};

struct Second {
	virtual int jumped_to() = 0;
	virtual int copied() = 0;
};

struct Both : First, Second {
	int calls = 0;

	KEPT int jumped_to() override
	{
		return ++calls;
	}

	int copied() override
	{
		return ++calls;
	}
};

int main()
{
	using namespace shop;
	int value = 1, *pointer = &value;
	Both both;
	Second *volatile second = &both;
	auto twice = [](int number) KEPT { return 2 * number; };

	for (int i = 0; i < 20; i++) {
		Till *till = new Till;

		till->name();
		*till << (till->sum(pointer) + till->sum(&pointer) + (*till)[i] + (*till)->total);
		value = (*till, i) + till->weigh(i) + till->weigh('a') + 2_kg + stack(nullptr);
		value = twice(i) + scale(i) + scale_copy(i) + call_left(i) + call_right(i);
		second->jumped_to();
		second->copied();
		spelled_tick();
		delete till;
	}
}
