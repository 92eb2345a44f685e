package compose

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"sigs.k8s.io/yaml"
)

// file is the part of the Compose format that is understood here. Any other field is an error,
// since running without it would not be running what the file says.
type file struct {
	Name     string              `json:"name"`
	Services map[string]service  `json:"services"`
	Volumes  map[string]struct{} `json:"volumes"`
}

type service struct {
	Image       string            `json:"image"`
	Build       map[string]string `json:"build"`
	Entrypoint  [1]string         `json:"entrypoint"`
	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment"`
	Ports       []string          `json:"ports"`
	Expose      []string          `json:"expose"`
	Volumes     []string          `json:"volumes"`
	Restart     string            `json:"restart"`
	DependsOn   map[string]struct {
		Condition string `json:"condition"`
	} `json:"depends_on"`
}

func read(root string) (file, error) {
	var f file
	text, err := os.ReadFile(filepath.Join(root, "docker-compose.yml"))
	if err == nil {
		err = yaml.UnmarshalStrict(text, &f)
	}
	return f, errors.Wrap(err, "reading docker-compose.yml")
}

// order lists each service after those that it depends on.
func (f file) order() []string {
	var order []string
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				visit(slices.Sorted(maps.Keys(f.Services[name].DependsOn)))
				order = append(order, name)
			}
		}
	}
	visit(slices.Sorted(maps.Keys(f.Services)))
	return order
}

// published lists the container's side of each port that the host can reach.
func (s service) published() []string {
	var ports []string
	for _, mapping := range s.Ports {
		ports = append(ports, mapping[strings.LastIndex(mapping, ":")+1:])
	}
	return ports
}

var (
	hostInURL = regexp.MustCompile(`://[a-z-]+:`)
	portAtEnd = regexp.MustCompile(`(:|port=)(\d+)$`)
)

// translate turns an argument for a container into one for this machine.
func (s *Stack) translate(arg string, mounts map[string]string) (string, error) {
	if flag, path, found := strings.Cut(arg, "=/"); found {
		for target, source := range mounts {
			if rest, inside := strings.CutPrefix("/"+path, target); inside && (rest == "" || rest[0] == '/') {
				return flag + "=" + source + rest, nil
			}
		}
		return "", errors.Newf("%s is on no volume of the service", arg)
	}
	if host := strings.Trim(hostInURL.FindString(arg), ":/"); host != "" && s.file.Services[host].Entrypoint[0] == "" {
		return "", errors.Newf("%s names no service", arg)
	}
	arg = hostInURL.ReplaceAllString(strings.ReplaceAll(arg, "0.0.0.0", "127.0.0.1"), "://127.0.0.1:")
	if match := portAtEnd.FindStringSubmatch(arg); match != nil {
		if s.ports[match[2]] == "" {
			return "", errors.Newf("no service declares the port in %s", arg)
		}
		return strings.TrimSuffix(arg, match[2]) + s.ports[match[2]], nil
	}
	return arg, nil
}

// mounts maps each path in the container to one here. What a service writes goes below the stack's folder.
func (s *Stack) mounts(of service) (map[string]string, error) {
	mounts := map[string]string{}
	for _, volume := range of.Volumes {
		source, rest, _ := strings.Cut(volume, ":")
		target, readOnly := strings.CutSuffix(rest, ":ro")
		bound := strings.HasPrefix(source, ".")
		switch {
		case bound && readOnly:
			mounts[target] = filepath.Join(s.root, source)
		case bound:
			mounts[target] = s.dir
		default:
			mounts[target] = filepath.Join(s.dir, "volumes", source)
			if err := os.MkdirAll(mounts[target], 0o700); err != nil {
				return nil, errors.WithStack(err)
			}
		}
	}
	return mounts, nil
}
