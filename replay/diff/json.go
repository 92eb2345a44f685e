package diff

import "encoding/json"

// JSON lists the fields in which two JSON documents differ. One that cannot be read counts as empty.
func JSON(before, after []byte) []Field {
	read := func(document []byte) *tree {
		content := map[string]any{}
		_ = json.Unmarshal(document, &content)
		return grow(content)
	}
	return compare("", read(before), read(after))
}
