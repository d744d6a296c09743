// SPDX-License-Identifier: MIT

// Computes for half a second, in a function that has no frame of its own.
package main

import "time"

var sink int

//go:noinline
func grind() {
	for i := 0; i < 100000; i++ {
		sink += i
	}
}

//go:noinline
func work() {
	for began := time.Now(); time.Since(began) < 500*time.Millisecond; {
		grind()
	}
}

func main() {
	work()
}
