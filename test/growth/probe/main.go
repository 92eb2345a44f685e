// Command probe plays the cases of the growth test, and prints what each one cost at each size.
// Its loop counts are zero unless that test builds it.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/test/growth/loops"
)

func main() {
	seeds := flag.Uint64("seeds", 1, "how many random ways of filling each list to try")
	flag.Parse()
	// A collection in the midst of a play, or a move to another processor, would make libraries allocate their pooled buffers again.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	fillings := []filling{{name: "alike", share: 0}, {name: "distinct", share: 1}}
	for seed := range *seeds {
		fillings = append(fillings, filling{name: fmt.Sprint("seed ", seed), share: 0.5, seed: seed})
	}

	// The first play also builds what is built only once in a process.
	_, actions := playSample(newSample(), new(loops.Work))
	if actions[eventlog.ActionPreempt] == 0 || actions[eventlog.ActionError] > 0 {
		log.Fatalf("the sample's pod must pass every filter once it has preempted, but the decisions were %v", actions)
	}
	for index, object := range newSample().growable() {
		for _, p := range pathsIn(reflect.TypeOf(object).Elem()) {
			if !recorded(index, p) {
				continue
			}
			for _, f := range fillings {
				measureList(index, p, f)
			}
		}
	}
	for _, c := range clusterCases {
		report(c.name, c.play)
	}
	for _, c := range workloadCases {
		report("workload "+c.name, c.play)
	}
}

// recorded reports whether the log keeps a list, so that the scheduler can see it.
func recorded(index int, p path) bool {
	trimmer := trim.NewTrimmer(nil)
	sizeWith := func(elements int) int {
		object := newSample().growable()[index]
		grow(object, p, elements, filling{share: 1})
		record, err := trimmer.Record(object)
		check(err)
		return len(record.Object)
	}
	return sizeWith(4) > sizeWith(3)
}

func measureList(index int, p path, f filling) {
	kind, _ := eventlog.KindOf(newSample().growable()[index])
	report(fmt.Sprintf("%s%s (%s)", kind, p, f.name), func(size int, bystander *loops.Work) loops.Work {
		s := newSample()
		object := s.growable()[index]
		grow(object, p, size, f)
		if pod, isPod := object.(*corev1.Pod); isPod {
			completePod(pod)
		} else if kind == eventlog.KindNode {
			bystander = new(loops.Work) // a node has a bearing on every pod
		}
		all, _ := playSample(s, bystander)
		return all
	})
}

func report(name string, play func(size int, bystander *loops.Work) loops.Work) {
	m := loops.Measurement{Case: name}
	for i, size := range loops.Sizes {
		m.All[i] = play(size, &m.Bystander[i])
	}
	check(json.NewEncoder(os.Stdout).Encode(m))
	runtime.GC()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
