// Makes garbage, for ever.
package main

import "fmt"

var kept [65536]*[8]*int

func main() {
	fmt.Println("ready")
	for i := 0; ; i++ {
		kept[i%len(kept)] = new([8]*int)
	}
}
