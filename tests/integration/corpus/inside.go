// inside MODE: Go code whose stacks and waits are known. See workload.h for the protocol.
package main

/*
static volatile long sum;
// As most C code does, it uses the frame pointer's register for something else.
__attribute__((noinline)) static void crunch(void)
{
	for (long i = 0; i < 200000; i++) {
#ifdef __x86_64__
		__asm__ volatile("mov %0, %%rbp" : : "r"(i) : "rbp");
#endif
		sum += i;
	}
}
#cgo CFLAGS: -O2 -fomit-frame-pointer
*/
import "C"

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var input = bufio.NewReader(os.Stdin)
var held sync.Mutex
var empty = make(chan int)

func sayAndWait(word string) {
	fmt.Println(word)
	input.ReadString('\n')
}

//go:noinline
func viaC() { C.crunch() }

//go:noinline
func viaClock() {
	for i := 0; i < 8000; i++ {
		time.Now()
	}
}

//go:noinline
func viaSystemStack() {
	var calls [32]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, calls[:])
	}
}

//go:noinline
func onMutex() { held.Lock() }

//go:noinline
func onChannel() { <-empty }

//go:noinline
func onTimer() { time.Sleep(time.Hour) }

type handler struct{}

//go:noinline
func backOff() { time.Sleep(time.Hour) }

//go:noinline
func (handler) ServeHTTP() { backOff() }

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

func start(count int, body func()) {
	for i := 0; i < count; i++ {
		go body()
	}
}

func main() {
	held.Lock()
	switch os.Args[1] {
	case "waiting":
		start(20, onMutex)
		start(10, onChannel)
		start(10, onTimer)
		start(5, handler{}.ServeHTTP)
	case "idle":
		start(10, onChannel)
	}
	sayAndWait("ready")
	switch os.Args[1] {
	case "running":
		file, _ := os.Create("own.pprof")
		pprof.StartCPUProfile(file)
		// One after another, because Go's profile can keep step with a short cycle.
		for _, work := range []func(){viaC, viaClock, viaSystemStack} {
			for i := 0; i < 4000; i++ {
				work()
			}
		}
		pprof.StopCPUProfile()
	case "gc":
		live := tree(20)
		for i := 0; i < 60; i++ {
			runtime.GC()
		}
		runtime.KeepAlive(live)
	}
	sayAndWait("done")
}
