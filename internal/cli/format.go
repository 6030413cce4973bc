package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/types/known/timestamppb"
)

func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Local().Format(time.DateTime)
}

func formatBytes(n uint64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[0]
}

func formatMiB(n uint32) string { return formatBytes(uint64(n) << 20) }

func formatNumber[N uint32 | int32 | int64 | uint64 | float64](n N) string { return fmt.Sprint(n) }

// formatState joins a state and how it came about: `ended (killed)`.
func formatState(state, ending string) string {
	if ending == "" {
		return state
	}
	return state + " (" + ending + ")"
}

// formatCommand quotes the words that need it, and cuts the whole to width characters if width is above zero.
func formatCommand(words []string, width int) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsFunc(word, unicode.IsSpace) || strings.ContainsAny(word, `"'\`) {
			quoted[i] = strconv.Quote(word)
		}
	}
	text := []rune(strings.Join(quoted, " "))
	if width > 0 && len(text) > width {
		text = append(text[:width-1], '…')
	}
	return string(text)
}

// formatQuoted marks where free text begins and ends. Empty text stays empty.
func formatQuoted(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}

// count joins a number and a noun with a regular plural.
func count[N int | uint32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// clip makes an agent's text fit the last cell of a row: it has no padding with which to start a row of its own.
func clip(text string, width int) string {
	runes := []rune(strings.Join(strings.Fields(escape(text)), " "))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}

type isolated interface {
	GetIsolation() string
	GetEmulated() bool
}

func formatIsolation[T isolated](of T) string {
	if of.GetEmulated() {
		return of.GetIsolation() + " (emulated)"
	}
	return of.GetIsolation()
}
