// Package blocks reads the message files of the embedded NATS server without starting it.
//
// The server has no read-only mode, and when it starts on a damaged file it cuts
// the file off at the damage without a word. So a stopped log is read here, and
// checked here before the server sees it. This package never writes. It follows
// the file format of the server version in go.mod, and package stream's tests hold that.
package blocks
