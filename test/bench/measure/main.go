// Command measure runs a program, and writes what it cost to a file: seconds of wall time, seconds of CPU time, and peak MiB.
//
//	measure FILE PROGRAM [ARGUMENT...]
//
// Linux counts a parent's peak memory as its child's too. This parent is small, and the benchmark is not.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: measure FILE PROGRAM [ARGUMENT...]")
	}
	command := exec.CommandContext(context.Background(), os.Args[2], os.Args[3:]...)
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		log.Fatal(err)
	}
	wall := time.Since(start)
	cpu := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
	cost := fmt.Appendln(nil, wall.Seconds(), cpu.Seconds(), float64(usage.Maxrss)/1024)
	if err := os.WriteFile(os.Args[1], cost, 0o600); err != nil {
		log.Fatal(err)
	}
}
