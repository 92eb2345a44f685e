package labelindex

import (
	"cmp"
	"slices"
)

// AnyNamespace stands for all namespaces. No namespace can have this name.
const AnyNamespace = "*"

// key names one list of a table.
type key struct {
	namespace, label, value string
	by                      precision
}

// precision says which fields of a key count.
type precision uint8

const (
	byNamespace precision = iota
	byLabel
	byValue
	precisions
)

// form numbers the kinds of key, from 0 to 2*precisions-1.
func (k *key) form() precision {
	if k.namespace == AnyNamespace {
		return precisions + k.by
	}
	return k.by
}

// Entry is an item's place in an index. It is needed to remove the item.
type Entry[T any] struct {
	item     T
	serial   uint64 // rises with each entry of the table
	removed  bool
	lists    []*list[T]
	selector *Selector // set in Selectors
}

// list holds entries in the order of their serials. Removed ones stay until they
// make up half of it, so that a removal needs no search.
type list[T any] struct {
	key     key
	entries []*Entry[T]
	live    int
	// indexed is for the list of all sets that have a label. It says that they are filed by namespace and by value too.
	indexed bool
}

// table files each entry in one or more lists.
type table[T any] struct {
	lists  map[key]*list[T]
	labels map[string]int      // how many lists there are for each label
	forms  [2 * precisions]int // how many there are for each form of key
	serial uint64
}

func (t *table[T]) add(entry *Entry[T], keys []key) {
	if t.lists == nil {
		t.lists = map[key]*list[T]{}
		t.labels = map[string]int{}
	}
	t.serial++
	entry.serial = t.serial
	entry.lists = make([]*list[T], 0, len(keys))
	for _, k := range keys {
		t.file(entry, k)
	}
}

// file puts an entry in one more list, which must hold no later entry.
func (t *table[T]) file(entry *Entry[T], k key) *list[T] {
	l := t.lists[k]
	if l == nil {
		l = &list[T]{key: k}
		t.lists[k] = l
		t.labels[k.label]++
		t.forms[k.form()]++
	}
	l.entries = append(l.entries, entry)
	l.live++
	entry.lists = append(entry.lists, l)
	return l
}

func (t *table[T]) remove(entry *Entry[T]) {
	for _, l := range entry.lists {
		l.live--
	}
	lists := entry.lists
	// A removed entry may be referred to for a while, and must not keep its item alive.
	*entry = Entry[T]{serial: entry.serial, removed: true}
	for _, l := range lists {
		if l.live == 0 {
			t.drop(l)
		} else if len(l.entries) > 2*l.live {
			l.entries = slices.DeleteFunc(l.entries, (*Entry[T]).isRemoved)
		}
	}
}

func (t *table[T]) drop(l *list[T]) {
	delete(t.lists, l.key)
	t.forms[l.key.form()]--
	t.labels[l.key.label]--
	if t.labels[l.key.label] == 0 {
		delete(t.labels, l.key.label)
	}
}

func (e *Entry[T]) isRemoved() bool { return e.removed }

// count returns how many entries the lists hold together.
func (t *table[T]) count(keys []key) int {
	total := 0
	for _, k := range keys {
		if l := t.lists[k]; l != nil {
			total += l.live
		}
	}
	return total
}

// after returns the entries that were added after the one with this serial.
func (l *list[T]) after(serial uint64) []*Entry[T] {
	first, _ := slices.BinarySearchFunc(l.entries, serial+1, func(e *Entry[T], wanted uint64) int { return cmp.Compare(e.serial, wanted) })
	return l.entries[first:]
}
