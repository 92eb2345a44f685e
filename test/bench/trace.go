package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

const gpu, gpuModel = "nvidia.com/gpu", "gpu-model"

// machine is a row of the openb trace: what a node has, or what a pod asks for.
type machine struct {
	name, cpu, memory, gpus, models string
}

// readTrace makes a backlog of all the trace's pods. A share of a GPU takes a whole one, so some cannot fit.
func readTrace(dir string, size workload.Size) (workload.Workload, error) {
	nodes, nodesErr := readMachines(dir, "*node_list*.csv", "sn", "gpu", "model")
	pods, podsErr := readMachines(dir, "*pod_list*.csv", "name", "num_gpu", "gpu_spec")
	w := workload.New(len(nodes), len(pods), func(add func(eventlog.Object)) {
		for _, m := range nodes {
			add(traceNode(m))
		}
		for _, m := range pods {
			add(tracePod(m))
		}
	})
	w.LatePods = workload.Basic(size).LatePods
	return w, errors.Join(nodesErr, podsErr)
}

func traceNode(m machine) *corev1.Node {
	node := cluster.Node(m.name, m.cpu+"m", m.memory+"Mi")
	if m.gpus != "0" {
		node.Labels[gpuModel] = m.models
		node.Status.Capacity[gpu] = resource.MustParse(m.gpus)
		node.Status.Allocatable[gpu] = resource.MustParse(m.gpus)
	}
	return node
}

func tracePod(m machine) *corev1.Pod {
	pod := cluster.Pod(m.name, m.cpu+"m", m.memory+"Mi")
	if m.gpus != "0" {
		resources := &pod.Spec.Containers[0].Resources
		resources.Limits = corev1.ResourceList{gpu: resource.MustParse(m.gpus)}
		resources.Requests[gpu] = resources.Limits[gpu]
	}
	if m.models != "" {
		models := corev1.NodeSelectorRequirement{Key: gpuModel, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(m.models, "|")}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{models}}},
		}}}
	}
	return pod
}

func readMachines(dir, pattern, nameColumn, gpusColumn, modelsColumn string) ([]machine, error) {
	files, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(files) != 1 {
		return nil, errors.Newf("%s has %d files named %s, and must have one", dir, len(files), pattern)
	}
	file, err := os.Open(files[0])
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 {
		return nil, errors.Join(errors.Newf("%s is not a table with a header and rows", files[0]), err)
	}
	var columns []int
	for _, name := range []string{nameColumn, "cpu_milli", "memory_mib", gpusColumn, modelsColumn} {
		columns = append(columns, slices.Index(rows[0], name))
		if slices.Contains(columns, -1) {
			return nil, errors.Newf("%s has no column %s", files[0], name)
		}
	}
	var machines []machine
	for i, row := range rows[1:] {
		for _, number := range columns[1:4] {
			if _, err := strconv.ParseUint(row[number], 10, 32); err != nil {
				return nil, errors.Wrapf(err, "%s, line %d, column %s", files[0], i+2, rows[0][number])
			}
		}
		machines = append(machines, machine{
			name: row[columns[0]], cpu: row[columns[1]], memory: row[columns[2]], gpus: row[columns[3]], models: row[columns[4]],
		})
	}
	return machines, nil
}
