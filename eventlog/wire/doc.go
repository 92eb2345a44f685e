// Package wire is the binary encoding of events and state entries. It knows nothing of what the values mean, and its
// names may change between releases.
//
// An encoder and a decoder that are written separately can drift apart. Here a type lists its fields once, in a method
// that takes a [Coder], and that one list both writes and reads it. Fields have no names or tags, only their order.
//
// # Optional tails
//
// That leaves no place for a new field, and yet old bytes must stay as they are, because hashes and digests cover them.
// So added fields go into a [Tail], which is stored only if one of them is set. A spare bit in one of the type's
// enumerations announces it. Take a type with an enumeration and a string, which later gained two more strings:
//
//	value             bytes
//	{2, "a", "", ""}  02 01 'a'               as before the fields were added
//	{2, "a", "b", ""} 42 01 'a' 01 01 'b'     the bit 0x40, and a tail of one field
//	{2, "a", "", "c"} 42 01 'a' 02 00 01 'c'  a tail of two fields, of which the first is empty
//
// The invariant is that what is written is read back, and that bytes which are cut short or malformed give an error.
// TestWhatIsWrittenIsReadAndNoPrefixOfItIs, TestTailHoldsTheAddedFieldsUpToTheLastThatIsSet and
// TestMalformedTailIsRefused check it.
package wire
