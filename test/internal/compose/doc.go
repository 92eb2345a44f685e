// Package compose runs the services of docker-compose.yml as local processes, from the file's own command lines.
// It changes only what Docker would have provided: host names, ports, volumes, and where the programs are.
package compose
