// SPDX-License-Identifier: MIT

// An HTTP server at the address in its argument. It answers a request for /N after N milliseconds.
package main

import (
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

func answer(writer http.ResponseWriter, request *http.Request) {
	ms, _ := strconv.Atoi(request.URL.Path[1:])
	time.Sleep(time.Duration(ms) * time.Millisecond)
	writer.Write([]byte("hello\n"))
}

func main() {
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(answer)))
}
