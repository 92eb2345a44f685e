// Package manual tests the repository's Markdown files: their Go code compiles, and their links lead somewhere.
package manual
