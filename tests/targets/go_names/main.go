// Three nested functions that keep a CPU busy for as many milliseconds as the argument says.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

var sink int

//go:noinline
func leaf(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i * i
	}
}

//go:noinline
func middle(rounds int) {
	leaf(rounds)
	sink++
}

//go:noinline
func worker(limit time.Duration, done chan<- bool) {
	for start := time.Now(); time.Since(start) < limit; {
		middle(5000000)
	}
	done <- true
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	done := make(chan bool)
	go worker(time.Duration(milliseconds)*time.Millisecond, done)
	fmt.Println(<-done)
}
