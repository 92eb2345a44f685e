// Package text reads files as people save them, and makes outside text safe to show. It is the one front end for YAML
// and JSON, which both the configuration and the manifests go through.
//
// Kubernetes types are decoded from JSON, so YAML has to be converted first. The usual conversion forgets the lines, and
// an error such as "unknown field" is of little use in a file of ten thousand. [Documents] therefore gives each object of
// a file in two forms. [Document.JSON] is what a decoder takes. [Document.Tree] knows the line of every field, and a
// caller asks for it once it has something to complain about.
//
// For example, a List with two pods is one Document with two Items. The caller decodes the JSON of each item. If the second
// has a misspelled field, the caller looks that field up in the item's tree, and reports its line.
//
// The work is linear in the size of the file, however deep its Lists are nested and whatever its aliases repeat.
// TestReadingIsLinear in replay/manifest checks that.
//
// The package imports nothing of Berth's. Its names may change between releases.
package text
