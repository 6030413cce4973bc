package inputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/redact"
)

// maxPreparedBytes bounds a request's inputs once the stored ones are read and
// the placeholders written, unless the request itself carried more.
const maxPreparedBytes = 64 << 20

// Prepare returns a request's inputs with the content that a host may see and each one's
// labels, and all the labels that their task must carry first.
func (s *Service) Prepare(ctx context.Context, p *auth.Principal, asked []*v1.Input) (files []*v1.Input, labels []string, err error) {
	carried := 0
	for _, input := range asked {
		carried += len(input.Content)
	}
	room := max(carried, maxPreparedBytes)
	compile := sync.OnceValues(func() (redact.Patterns, error) { return patternsOf(p) })
	for i, input := range asked {
		field := fmt.Sprintf("inputs[%d]", i)
		file, storedLabel, err := s.resolve(ctx, p, field, input)
		if err != nil {
			return nil, nil, err
		}
		if labels, err = admit.AddLabels(field+".label", labels, storedLabel, input.Label); err != nil {
			return nil, nil, err
		}
		if input.Redact {
			patterns, err := compile()
			if err != nil {
				return nil, nil, err
			}
			if file.Content, err = redacted(patterns, field, file.Name, file.Content, room); err != nil {
				return nil, nil, err
			}
		}
		if room -= len(file.Content); room < 0 {
			return nil, nil, fault.Invalid("inputs", "come to more than %d MiB with the stored ones; give fewer", maxPreparedBytes>>20)
		}
		file.InputId, file.Label = input.InputId, strings.Join(slices.Compact(strings.Fields(storedLabel+" "+input.Label)), ",")
		files = append(files, file)
	}
	return files, labels, admit.InputNames(files)
}

func (s *Service) resolve(ctx context.Context, p *auth.Principal, field string, input *v1.Input) (file *v1.Input, label string, err error) {
	if input.InputId == "" {
		return &v1.Input{Name: input.Name, Content: input.Content}, "", nil
	}
	if len(input.Content) > 0 {
		return nil, "", fault.Invalid(field+".content", "cannot go with input_id; give one of them")
	}
	stored, err := s.get(ctx, p, input.InputId)
	return &v1.Input{Name: cmp.Or(input.Name, stored.Name), Content: stored.Content}, stored.Label, err
}
