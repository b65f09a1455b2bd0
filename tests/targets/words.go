// Sorts and hashes words in goroutines that grow their stacks, panic and make garbage.
package main

import (
	"fmt"
	"hash/fnv"
	"runtime"
	"sort"
	"strconv"
)

//go:noinline
func descend(depth int, words []string) []string {
	if depth == 0 {
		panic(words)
	}
	return descend(depth-1, append(words, strconv.Itoa(depth*depth)))
}

//go:noinline
func digest(depth int) (sum uint32) {
	defer func() {
		words := recover().([]string)
		sort.Strings(words)
		hash := fnv.New32a()
		for _, word := range words {
			hash.Write([]byte(word))
		}
		sum = hash.Sum32()
	}()
	descend(depth, nil)
	return 0
}

func main() {
	sums := make(chan uint32)
	var total uint32
	for i := 1; i <= 4; i++ {
		go func(depth int) { sums <- digest(depth) }(100 * i)
	}
	runtime.GC()
	for i := 1; i <= 4; i++ {
		total ^= <-sums
	}
	fmt.Println(total)
}
