// Each kind of prologue, restarted as the stack grows; a jump table; and panics that are recovered.
// The program prints its true edges as "caller callee count".
package main

import (
	"fmt"
	"runtime"
)

const goroutines, rounds, depth = 6, 20, 30

//go:noinline
func frameless(x int) int { return x + 1 }

//go:noinline
func small(x, depth int) int {
	if depth == 0 {
		return frameless(x)
	}
	return small(x, depth-1) + 1
}

//go:noinline
func big(x int) int {
	var pad [100]int // cleared by a jump into the middle of runtime.duffzero
	pad[x] = x
	other := pad
	other[x+1] = small(x, depth)
	return other[x] + pad[x+2]
}

//go:noinline
func huge(x int) int {
	var pad [20000]int
	pad[x] = x
	runtime.Gosched()
	return big(pad[x])
}

//go:noinline
func switches(x int) int {
	switch x % 10 {
	case 0:
		return frameless(x)
	case 1:
		return x * 41
	case 2:
		return x ^ 14
	case 3:
		return x + 6
	case 4:
		return x - 9
	case 5:
		return x << 3
	case 6:
		return x | 44
	case 7:
		return x & 74
	case 8:
		return x / 3
	}
	return 0
}

//go:noinline
func follows(pointer *int) int { return frameless(*pointer) + 1 }

//go:noinline
func recovers(pointer *int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return follows(pointer)
}

//go:noinline
func worker(results chan<- int) {
	total := 0
	for i := 0; i < rounds; i++ {
		total += huge(i) + switches(i) + recovers(nil) + recovers(&i)
		if i%8 == 0 {
			runtime.GC() // shrinks the stacks, so that they grow again
		}
	}
	results <- total
}

func main() {
	const calls = goroutines * rounds
	results := make(chan int)
	total := 0
	for i := 0; i < goroutines; i++ {
		go worker(results)
	}
	for i := 0; i < goroutines; i++ {
		total += <-results
	}
	fmt.Println(total)
	fmt.Println("main.worker main.huge", calls)
	fmt.Println("main.huge main.big", calls)
	fmt.Println("main.big main.small", calls)
	fmt.Println("main.small main.small", calls*depth)
	fmt.Println("main.small main.frameless", calls)
	fmt.Println("main.worker main.switches", calls)
	fmt.Println("main.switches main.frameless", calls/10)
	fmt.Println("main.worker main.recovers", 2*calls)
	fmt.Println("main.recovers main.follows", 2*calls)
	fmt.Println("main.follows main.frameless", calls)
}
