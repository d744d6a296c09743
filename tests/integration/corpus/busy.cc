// SPDX-License-Identifier: MIT
/* Computes in a template's method for half a second. */
#include <chrono>

namespace mill
{
template <typename T> struct Grinder {
	volatile T sink;

	__attribute__((noipa)) void grind(int rounds)
	{
		for (int i = 0; i < rounds; i++)
			sink = i;
	}
};
} // namespace mill

int main()
{
	const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
	mill::Grinder<long> grinder;

	while (std::chrono::steady_clock::now() < end)
		grinder.grind(100000);
}
