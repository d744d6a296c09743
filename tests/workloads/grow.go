// SPDX-License-Identifier: MIT

// Twenty goroutines each recurse 200 deep, so their stacks move, and sleep there, so they change
// threads. It exits with 3.
package main

import (
	"fmt"
	"os"
	"time"
)

//go:noinline
func descend(depth int) int {
	var ballast [64]int
	ballast[depth%64] = depth
	if depth == 1 {
		time.Sleep(20 * time.Millisecond)
		return 1
	}
	return descend(depth-1) + ballast[(depth*65)%64]
}

//go:noinline
func worker(sums chan int) {
	sums <- descend(200)
}

func main() {
	sums, total := make(chan int), 0
	for i := 0; i < 20; i++ {
		go worker(sums)
	}
	for i := 0; i < 20; i++ {
		total += <-sums
	}
	fmt.Println(total)
	time.Sleep(50 * time.Millisecond)
	os.Exit(3)
}
