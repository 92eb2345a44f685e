// Package tools finds, fetches and builds the programs that tests and demos run.
// It writes only below the user's cache directory, and starts no server.
package tools
