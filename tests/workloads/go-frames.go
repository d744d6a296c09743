// SPDX-License-Identifier: MIT

// Says "ready", and waits for a line in a system call below two functions that each have a frame.
// Their goroutine's stack never grows: on arm64, an old Go leaves frame pointers stale when it does.
package main

import (
	"fmt"
	"os"
	"syscall"
)

//go:noinline
func inner() {
	syscall.Read(0, make([]byte, 1))
}

//go:noinline
func outer() {
	inner()
	os.Exit(0)
}

func main() {
	fmt.Println("ready")
	go outer()
	select {}
}
