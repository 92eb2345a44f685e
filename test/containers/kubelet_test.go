//go:build containers

package containers

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
)

// The services that play a pod.
const (
	podService = "pod"
	// volumeService prepares the pod's volumes, and ends.
	volumeService = "pod-volumes"
	// inspectService prints what the kernel says about the pod's process, and ends.
	inspectService = "pod-inspect"
)

const serviceAccountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

type composeFile struct {
	Services map[string]composeService `json:"services"`
	Volumes  map[string]struct{}       `json:"volumes"`
}

type composeService struct {
	Image       string              `json:"image"`
	Entrypoint  []string            `json:"entrypoint"`
	Command     []string            `json:"command"`
	Environment map[string]string   `json:"environment,omitempty"`
	Ports       []string            `json:"ports,omitempty"`
	Volumes     []string            `json:"volumes,omitempty"`
	User        string              `json:"user,omitempty"`
	GroupAdd    []string            `json:"group_add,omitempty"`
	ReadOnly    bool                `json:"read_only,omitempty"`
	CapAdd      []corev1.Capability `json:"cap_add,omitempty"`
	CapDrop     []corev1.Capability `json:"cap_drop,omitempty"`
	SecurityOpt []string            `json:"security_opt,omitempty"`
	PID         string              `json:"pid,omitempty"`
}

// podAsComposeFile does a kubelet's work: it turns the release's pod into a container, with its volumes and credentials.
func podAsComposeFile(t *testing.T, s *stack, r release) string {
	spec := r.set.Spec.Template.Spec
	if len(spec.Containers) != 1 || len(spec.InitContainers) > 0 {
		t.Fatal("this test can run only a pod of one container")
	}
	container := spec.Containers[0]
	pod := composeService{
		Image: container.Image, Entrypoint: container.Command, Command: container.Args,
		Environment: map[string]string{"KUBERNETES_SERVICE_HOST": "kube-apiserver", "KUBERNETES_SERVICE_PORT": "6443"},
		Ports:       []string{s.publish(t, podService, int(container.Ports[0].ContainerPort))},
		Volumes:     []string{serviceAccountDir(t, s, spec.ServiceAccountName) + ":" + serviceAccountPath + ":ro"},
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			t.Fatalf("this test cannot look up the variable %s", variable.Name)
		}
		pod.Environment[variable.Name] = variable.Value
	}
	confine(&pod, spec.SecurityContext, container.SecurityContext)

	// Berth's image has no shell, so the two helpers use NATS's.
	shell := composeService{Image: s.services["nats"].Image, Entrypoint: []string{"sh", "-ec"}}
	prepare, inspect := shell, shell
	inspect.PID = "service:" + podService
	inspect.Command = []string{"cat /proc/1/status /proc/1/mounts"}

	file := composeFile{Volumes: map[string]struct{}{}}
	var script []string
	for _, mount := range container.VolumeMounts {
		source, mode := volumeSource(t, s, r, mount.Name)
		entry := source + ":" + mount.MountPath
		if mount.ReadOnly {
			entry += ":ro"
		}
		pod.Volumes = append(pod.Volumes, entry)
		if mode == "" {
			continue
		}
		// A kubelet leaves a volume to root and gives it to the pod's fsGroup. Docker would give an empty volume
		// the owner of the image's folder instead, which lost+found prevents.
		file.Volumes[source] = struct{}{}
		prepare.Volumes = append(prepare.Volumes, source+":/"+source)
		script = append(script, fmt.Sprintf("cd /%s; mkdir lost+found; chown 0:%d .; chmod %s .", source, ptr.Deref(spec.SecurityContext.FSGroup, 0), mode))
	}
	prepare.Command = []string{strings.Join(script, "\n")}

	file.Services = map[string]composeService{podService: pod, volumeService: prepare, inspectService: inspect}
	text, err := json.Marshal(file)
	check(t, err)
	return string(text)
}

func confine(service *composeService, pod *corev1.PodSecurityContext, container *corev1.SecurityContext) {
	if pod.RunAsUser != nil {
		service.User = fmt.Sprintf("%d:%d", *pod.RunAsUser, ptr.Deref(pod.RunAsGroup, 0))
	}
	if pod.FSGroup != nil {
		service.GroupAdd = []string{fmt.Sprint(*pod.FSGroup)}
	}
	// An engine applies its default filter unless it is told not to, and a kubelet does the opposite.
	if pod.SeccompProfile == nil || pod.SeccompProfile.Type != corev1.SeccompProfileTypeRuntimeDefault {
		service.SecurityOpt = append(service.SecurityOpt, "seccomp=unconfined")
	}
	if !ptr.Deref(container.AllowPrivilegeEscalation, true) {
		service.SecurityOpt = append(service.SecurityOpt, "no-new-privileges")
	}
	service.ReadOnly = ptr.Deref(container.ReadOnlyRootFilesystem, false)
	if container.Capabilities != nil {
		service.CapAdd, service.CapDrop = container.Capabilities.Add, container.Capabilities.Drop
	}
}

// volumeSource returns a folder of the host for a ConfigMap. For a claim or an emptyDir it returns the name
// of a Docker volume, and the mode that a kubelet leaves it with.
func volumeSource(t *testing.T, s *stack, r release, name string) (source, mode string) {
	isClaim := slices.ContainsFunc(r.set.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == name })
	if isClaim {
		return "pod-" + name, "2775"
	}
	for _, volume := range r.set.Spec.Template.Spec.Volumes {
		switch {
		case volume.Name == name && volume.EmptyDir != nil:
			return "pod-" + name, "2777"
		case volume.Name == name && volume.ConfigMap != nil:
			return writeDir(t, s, "volume-"+name, r.configMaps[volume.ConfigMap.Name].Data), ""
		}
	}
	t.Fatalf("this test cannot make the volume %s", name)
	return "", ""
}

// serviceAccountDir holds what a kubelet mounts into every pod, from which Berth must find the cluster.
func serviceAccountDir(t *testing.T, s *stack, account string) string {
	token, err := s.kubectl("create", "token", account, "--namespace", chartNamespace)
	check(t, err)
	admin, err := clientcmd.BuildConfigFromFlags("", filepath.Join(s.hostDir, "kubeconfig"))
	check(t, err)
	return writeDir(t, s, "serviceaccount", map[string]string{
		"token": strings.TrimSpace(token), "ca.crt": string(admin.CAData), "namespace": chartNamespace,
	})
}

func writeDir(t *testing.T, s *stack, name string, files map[string]string) string {
	dir := filepath.Join(s.hostDir, name)
	makeDir(t, dir)
	for file, text := range files {
		writeFile(t, filepath.Join(dir, file), text)
	}
	return dir
}
