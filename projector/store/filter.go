package store

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/cockroachdb/errors"
)

const termSize = 4

// filter says, without the cost of decoding an index, that a stretch does not mention a name, UID or owner.
type filter struct {
	after uint64 // as in the index
	terms []byte // hashes, sorted
}

func term(text string) uint32 { return crc32.Checksum([]byte(text), castagnoli) }

func (x index) filter() filter {
	var terms []uint32
	for _, pod := range x.pods {
		terms = append(terms, term(pod.Name), term(string(pod.UID)), term(pod.Owner.Name), term(pod.Owner.Parent().Name))
	}
	slices.Sort(terms)
	f := filter{after: x.after}
	for _, t := range slices.Compact(terms) {
		f.terms = binary.BigEndian.AppendUint32(f.terms, t)
	}
	return f
}

func (f filter) mayHold(text string) bool {
	t, n := term(text), len(f.terms)/termSize
	at := func(i int) uint32 { return binary.BigEndian.Uint32(f.terms[i*termSize:]) }
	i := sort.Search(n, func(i int) bool { return at(i) >= t })
	return i < n && at(i) == t
}

func (f filter) encode() []byte {
	return filterFormat.wrap(binary.AppendUvarint(nil, f.after), f.terms)
}

func decodeFilter(data []byte) (filter, error) {
	content, err := filterFormat.unwrap(data)
	if err != nil {
		return filter{}, err
	}
	after, n := binary.Uvarint(content)
	if n <= 0 || (len(content)-n)%termSize != 0 {
		return filter{}, errors.New("its length is wrong")
	}
	return filter{after: after, terms: content[n:]}, nil
}
