// compiler PACKAGE: Go's type checker at work, under pprof. See workload.h for the protocol.
package main

import (
	"bufio"
	"fmt"
	"go/importer"
	"go/token"
	"log"
	"os"
	"runtime/pprof"
	"time"
)

func main() {
	input := bufio.NewReader(os.Stdin)
	fmt.Println("ready")
	input.ReadString('\n')
	file, _ := os.Create("own.pprof")
	pprof.StartCPUProfile(file)
	for began := time.Now(); time.Since(began) < 15*time.Second; {
		if _, err := importer.ForCompiler(token.NewFileSet(), "source", nil).Import(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
	pprof.StopCPUProfile()
	fmt.Println("done")
	input.ReadString('\n')
}
