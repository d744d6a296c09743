// SPDX-License-Identifier: MIT
// Throws through its functions on every third turn, and from a hundred frames down. Exits with 3.
#include <cstdio>
#include <stdexcept>
#include <string>

namespace shop
{
struct Till {
	[[gnu::noipa]] int ring(int turn)
	{
		if (turn % 3 == 0)
			throw std::runtime_error("no change");
		return turn;
	}

	[[gnu::noipa]] int ring(const std::string &item)
	{
		return (int)item.size();
	}
};

[[gnu::noipa]] int descend(Till &till, int depth, int turn)
{
	std::string receipt(40, 'x');

	return (depth ? descend(till, depth - 1, turn) : till.ring(turn)) + till.ring(receipt);
}

[[gnu::noipa]] int serve(Till &till, int turn)
{
	try {
		return descend(till, 99, turn);
	} catch (const std::exception &) {
		return -1;
	}
}
} // namespace shop

int main()
{
	shop::Till till;

	for (int turn = 0; turn < 9; turn++)
		std::printf("%d\n", shop::serve(till, turn));
	return 3;
}
