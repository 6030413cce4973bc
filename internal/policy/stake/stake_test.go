package stake

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
)

func TestAWriteCannotPassForARead(t *testing.T) {
	const git = "Content-Type: application/x-git-upload-pack-request"
	bearer := &egressv1.Binding{Risk: "write"}
	aws := &egressv1.Binding{Risk: "write", Aws: &egressv1.AwsSigning{}}
	for _, c := range []struct {
		secret        *egressv1.Binding
		line, headers string
		passes        bool
	}{
		{bearer, "POST /r.git/git-upload-pack", git, true},
		{nil, "POST /r.git/git-upload-pack", git, true},
		{bearer, "GET /items?action=list", "", true},
		{aws, "GET /bucket?list-type=2", "", true},
		{bearer, "POST /rpc/git-upload-pack", "Content-Type: application/json", false},
		{nil, "POST /rpc/git-upload-pack", "Content-Type: application/json", false},
		{bearer, "POST /index.php/git-upload-pack?do=delete", git, false},
		{bearer, "POST /git-upload-pack", git + "\nContent-Type: application/json", false},
		{bearer, "POST /git-upload-pack", git + "\nConnection: content-type", false},
		{aws, "POST /git-upload-pack", git, false},
		{aws, "GET /?%41ction=TerminateInstances", "", false},
		{aws, "GET /", "X-Amz-Target: Tables.DeleteTable", false},
	} {
		method, target, _ := strings.Cut(c.line, " ")
		r := httptest.NewRequest(method, target, nil)
		for header := range strings.Lines(c.headers) {
			name, value, _ := strings.Cut(strings.TrimSpace(header), ": ")
			r.Header.Add(name, value)
		}
		decision := engine.Decision{Risk: "read", CeilingRisk: "read"}
		if c.secret == nil {
			decision = engine.Decision{Risk: "billing", CeilingRisk: "billing"}
		}
		stake, refusal := OfRequest(engine.Request{TLS: true, Method: method, Path: r.URL.Path}, r, decision, c.secret)
		if refusal != "" || stake.Stops() == c.passes || stake.Write == c.passes {
			t.Errorf("%s with %q got %+v and %v", c.line, c.headers, stake, refusal)
		}
	}
}

func TestAnEmptyOverrideIsNoWish(t *testing.T) {
	for query, agree := range map[string]bool{"_method=put&_method=": true, "_method=&_method=put": true, "_method=put&_method=&_method=delete": false} {
		if method, agreed := engine.MethodOverride(nil, query); method != "PUT" || agreed != agree {
			t.Errorf("%s gave %q, %v", query, method, agreed)
		}
	}
}
