package render

import (
	"fmt"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
)

// firstRows cuts a list to a --limit. A limit of 0 keeps every row.
func firstRows[T any](rows []T, limit int) []T {
	if limit > 0 && len(rows) > limit {
		return rows[:limit]
	}
	return rows
}

// rowLimit is the limit of a table that --all shows whole.
func rowLimit(usual int, all bool) int {
	if all {
		return 0
	}
	return usual
}

// printRest says how many rows firstRows left out, and how to see them.
func printRest(p *screen.Page, rows, limit int, how string) {
	if limit > 0 && rows > limit {
		p.Linef(screen.Faint, "... and %d more; %s", rows-limit, how)
	}
}

// ByteSize writes a size in the largest binary unit that it fills, such as "1.5 MiB".
func ByteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1024
	units := "KMGT"
	for size >= 1024 && len(units) > 1 {
		size /= 1024
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
