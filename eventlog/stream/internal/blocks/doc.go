// Package blocks reads the message files of the embedded NATS server without the server.
//
// The server has no read-only mode, and when it meets a damaged file it cuts the file off at the damage
// without a word. After a crash it also reads every file, unless its index matches them. So frames are
// read and checked here, and Prepare, the only call that writes, gives the server an index that matches.
//
// The package follows the file formats of the server version in go.mod, and package stream's tests hold that.
package blocks
