package tools

import "strings"

const (
	kubernetesVersion = DownloadedRelease + ".3"
	etcdVersion       = "3.6.5"
	envtestRelease    = "envtest-v1.34.1"
	helmVersion       = "4.2.0"
	composeVersion    = "5.5.1"
	seaweedVersion    = "4.18"
	linterVersion     = "2.12.2"
)

// source says where a program comes from.
type source struct {
	// conda is the package on conda-forge.
	conda string
	// url is the official release: the program itself, or a .tar.gz that holds it. It is empty if there is none.
	url string
	// checksums holds the release's SHA-256 or SHA-512, alone or in sha256sum's format.
	checksums string
}

func sourceOf(name, system, arch string) (source, bool) {
	platform := system + "-" + arch
	kubernetes := "https://dl.k8s.io/release/v" + kubernetesVersion + "/bin/" + system + "/" + arch + "/" + name
	switch name {
	case "kube-apiserver", "kube-scheduler", "kube-controller-manager":
		return server(name, platform, source{"kubernetes-server=" + kubernetesVersion, kubernetes, kubernetes + ".sha256"}), true
	case "kubectl":
		return source{"kubernetes-client=" + kubernetesVersion, kubernetes, kubernetes + ".sha256"}, true
	case "etcd":
		release := onGitHub("etcd-io/etcd", etcdVersion)
		return server(name, platform, source{"etcd", release + "etcd-v" + etcdVersion + "-" + platform + ".tar.gz", release + "SHA256SUMS"}), true
	case "helm":
		archive := "https://get.helm.sh/helm-v" + helmVersion + "-" + platform + ".tar.gz"
		return source{"kubernetes-helm=" + helmVersion, archive, archive + ".sha256sum"}, true
	case "docker-compose":
		program := onGitHub("docker/compose", composeVersion) + "docker-compose-" +
			strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(platform)
		return source{"docker-compose=" + composeVersion, program, program + ".sha256"}, true
	case "weed":
		// Its releases come with an MD5 sum only, so it is taken from conda-forge or from PATH.
		return source{conda: "seaweedfs=" + seaweedVersion}, true
	case "golangci-lint":
		stem := onGitHub("golangci/golangci-lint", linterVersion) + "golangci-lint-" + linterVersion
		return source{"golangci-lint=" + linterVersion, stem + "-" + platform + ".tar.gz", stem + "-checksums.txt"}, true
	}
	return source{}, false
}

func onGitHub(repository, version string) string {
	return "https://github.com/" + repository + "/releases/download/v" + version + "/"
}

// server knows that Kubernetes releases its servers for Linux alone. For other systems, envtest has built a control plane.
func server(name, platform string, linux source) source {
	switch {
	case strings.HasPrefix(platform, "linux-"):
		return linux
	case name == "etcd" || name == "kube-apiserver":
		archive := "https://github.com/kubernetes-sigs/controller-tools/releases/download/" + envtestRelease + "/" + envtestRelease + "-" + platform + ".tar.gz"
		return source{linux.conda, archive, archive + ".sha512"}
	}
	return source{conda: linux.conda}
}
