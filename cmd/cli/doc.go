// Package cli is the berth command line, with one file for each subcommand.
// A custom build calls Main with its own plugins. Commands parse flags and
// print; what they compute lives in the packages below.
package cli
