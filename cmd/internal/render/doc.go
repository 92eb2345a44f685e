// Package render writes the answers of berth's commands as text for people.
//
// Each exported function takes one finished answer and lays it out with package screen, which escapes what came from
// the cluster. Nothing here reads a log, parses a flag or decides anything, so a command's text and its JSON say the same.
package render
