// Package cli is the berth command line. A custom build calls [Main] with its own plugins, and that is all
// that the package exports.
//
// Each subcommand has one file, named after it. The many flags of berth run are in the files whose names begin
// with run, and flags that several commands share are in those whose names end in flags. A command only parses
// flags and chooses the output format: the packages under replay and scheduler compute its answer, and
// cmd/internal/render writes that as text.
//
// The help texts are also the command reference, docs/reference/commands.md. After changing one, run:
//
//	go test ./cmd/cli -run Reference -update
package cli
