package glovebox

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// valueTokens finds what is not finite, and the strings in which it must not be looked for.
var valueTokens = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// Plain JSON takes these as numbers, and no float is ever written as one of them.
var nonFinite = map[string]string{"NaN": "-0e-999999", "Infinity": "1e999999", "-Infinity": "-1e999999"}

// ParseValue reads exact JSON: a [CellResult]'s Json, or a row of its table. The value is nil, a bool, a string,
// a []any or a map[string]any; an int64, or a *big.Int where that is too small; or a float64, which may be NaN or infinite.
func ParseValue(text string) (any, error) {
	plain := valueTokens.ReplaceAllStringFunc(text, func(token string) string {
		if number, ok := nonFinite[token]; ok {
			return " " + number + " "
		}
		return token
	})
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(plain), &raw); err != nil {
		return nil, fmt.Errorf("read a cell's value: %w", err)
	}
	decoder := json.NewDecoder(strings.NewReader(plain))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return withNumbers(value), err
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	case json.Number:
		return exactNumber(string(value))
	}
	return value
}

func exactNumber(text string) any {
	if text == nonFinite["NaN"] {
		text = "NaN"
	}
	if strings.ContainsAny(text, ".eEN") {
		float, _ := strconv.ParseFloat(text, 64) // What is out of range is infinite.
		return float
	}
	if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return small
	}
	large, _ := new(big.Int).SetString(text, 10)
	return large
}
