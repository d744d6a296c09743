// SPDX-License-Identifier: MIT

// Calls a function of each kind that Go has a spelling for, 20 times.
package main

type Server struct{ served int }

//go:noinline
func (server *Server) Serve(count int) { server.served += count }

//go:noinline
func (server Server) Served() int { return server.served }

//go:noinline
func First[T any](items []T) T { return items[0] }

// A call through an interface goes to a wrapper, which calls the method or has it inlined.
type Stack[T any] struct{ items []T }

//go:noinline
func (stack *Stack[T]) Push(item T) { stack.items = append(stack.items, item) }

type Scale struct{ tare, load int }

//go:noinline
func (scale Scale) Gross() int { return scale.load }

func (scale Scale) Net() int { return scale.load - scale.tare }

var pusher interface{ Push(int) } = &Stack[int]{}
var weigher interface {
	Gross() int
	Net() int
} = &Scale{}

//go:noinline
func cold(weight int) { pusher.Push(weight) }

func main() {
	server := &Server{}
	for i := 0; i < 20; i++ {
		server.Serve(First([]int{server.Served()}) + len(First([]string{"a"})))
		cold(weigher.Gross() + weigher.Net())
	}
}
