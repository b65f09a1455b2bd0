// Waits thousands of times a second, for ever.
package main

import (
	"fmt"
	"syscall"
)

//go:noinline
func doze() {
	if syscall.Nanosleep(&syscall.Timespec{Nsec: 1000}, nil) == syscall.EINVAL {
		panic("no sleep")
	}
}

func main() {
	fmt.Println("ready")
	for {
		doze()
	}
}
