// Command which prints the paths of programs that the tests use, and fetches or builds those that are missing.
// BERTH_CONTROL_PLANE chooses the release of Kubernetes.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/berth-scheduler/berth/test/internal/tools"
)

func main() {
	log.SetFlags(0)
	for _, name := range os.Args[1:] {
		path, err := tools.Find(context.Background(), name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
