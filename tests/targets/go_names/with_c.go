// Adds C code, and with it the system's linker.
package main

// __attribute__((noinline)) int written_in_c(int value) { return value + 1; }
import "C"

func init() {
	sink = int(C.written_in_c(1))
}
