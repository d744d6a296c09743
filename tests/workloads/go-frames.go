// SPDX-License-Identifier: MIT

// Says "ready", and waits for a line in a system call below two functions that each have a frame.
package main

import (
	"fmt"
	"syscall"
)

//go:noinline
func inner() {
	syscall.Read(0, make([]byte, 1))
}

//go:noinline
func outer() {
	fmt.Println("ready")
	inner()
}

func main() {
	outer()
}
