// C++ names, and a function with the symbol that rustc would give demo::parse.
#include "function.h"

namespace shapes
{
template <typename Side> FUNCTION Side area(Side side)
{
	return side * side;
}
} // namespace shapes

extern "C" int rust_parse(int) __asm__("_ZN4demo5parse17h0123456789abcdefE");

extern "C" __attribute__((noinline)) int rust_parse(int value)
{
	__asm__ volatile("" : "+r"(value));
	return value;
}

int main(int argc, char **)
{
	return shapes::area(argc) + static_cast<int>(shapes::area(2.0 * argc)) - rust_parse(5);
}
