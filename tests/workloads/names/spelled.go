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

func main() {
	server := &Server{}
	for i := 0; i < 20; i++ {
		server.Serve(First([]int{server.Served()}) + len(First([]string{"a"})))
	}
}
