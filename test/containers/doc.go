// Package containers is `make test-containers`: it builds the Dockerfile, runs docker-compose.yml, and runs the image
// as the Helm chart's pod would. Its files have the build tag "containers", which keeps them out of `make test`.
//
// Where a Docker engine answers, the test uses it and the real images. Elsewhere it starts again in namespaces of its
// own, with podman as the engine and local stand-ins for the public images. Either way docker-compose does the rest.
package containers
