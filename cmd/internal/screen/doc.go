// Package screen writes text for people: lines, paragraphs, tables and progress bars.
//
// Every string that it is given is escaped, so text from a cluster stays text.
// Colour, wrapping and progress bars are for terminals alone. It knows nothing of what it prints.
package screen
