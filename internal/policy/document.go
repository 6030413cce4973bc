package policy

import "github.com/glovebox-dev/glovebox/internal/document"

var policyKind = document.Kind{Noun: "policy", MaxBytes: MaxBytes, MaxDepth: 32, Fold: fold}

// Text returns a policy file's content as UTF-8 with LF line ends, which is
// what an API request can carry. Its error is always an [Errors].
func Text(content string) (string, error) {
	text, fault := policyKind.Text(content)
	if fault != nil {
		return "", Errors{*fault}
	}
	return text, nil
}
