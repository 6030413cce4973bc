package document

import "math"

// Nearest returns the first candidate that the fewest edits turn word into.
func Nearest(word string, candidates []string) (closest string) {
	// No known word is this long, and the cost grows with the length.
	word = word[:min(len(word), 32)]
	edits := math.MaxInt
	for _, candidate := range candidates {
		if atLeast := max(len(word)-len(candidate), len(candidate)-len(word)); atLeast >= edits {
			continue
		}
		if d := Distance(word, candidate); d < edits {
			closest, edits = candidate, d
		}
	}
	return closest
}

// Distance counts the insertions, deletions and replacements between a and b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
