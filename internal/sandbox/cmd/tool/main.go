// Command tool prints the path of a development program, installing it if need be.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/rollwatch/rollwatch/internal/sandbox/tools"
)

func main() {
	log.SetFlags(0)
	for _, program := range []tools.Program{tools.GolangciLint, tools.Goreleaser, tools.Helm, tools.Ruby} {
		if len(os.Args) != 2 || os.Args[1] != program.Name {
			continue
		}
		path, err := program.Find(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
		return
	}
	log.Fatal("usage: tool golangci-lint|goreleaser|helm|ruby")
}
