package audit

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var update = flag.Bool("update", false, "rewrite the OCSF and OTLP files in testdata")

func testdata(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

// People keep exports and receipts for years, so these files are never rewritten.
func TestWhatWasOnceExportedStillVerifies(t *testing.T) {
	export, key := testdata("export.jsonl"), testdata("key")
	if report, err := Verify(strings.NewReader(export), key, ""); err != nil || report.Entries != 19 || report.WithoutPayload != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
	if got := story().drop(1).export("jsonl"); got != export {
		t.Errorf("the format has changed:\n%s", got)
	}
	receipt := &gloveboxv1.Receipt{}
	must(0, protojson.Unmarshal([]byte(testdata("receipt.json")), receipt))
	if _, err := VerifyReceipt(receipt, key); err != nil {
		t.Error(err)
	}
}

func TestTheOtherFormats(t *testing.T) {
	for _, format := range []string{"ocsf", "otlp"} {
		got, name := story().drop(11).export(format), format+".jsonl"
		if *update {
			must(0, os.WriteFile("testdata/"+name, []byte(got), 0o644))
		}
		if got != testdata(name) || len(linesOf(got)) != 8 {
			t.Errorf("%s has changed:\n%s", format, got)
		}
		_, err := verify(got, "")
		refused(t, err, "only an export in the format jsonl")
	}
}

func TestOCSFEventsHaveWhatTheirClassRequires(t *testing.T) {
	required := map[int][]string{
		fileSystemActivity: {"actor", "device.type_id", "device.uid", "file.name", "file.type_id"},
		processActivity:    {"actor", "device.type_id", "device.uid", "process.uid"},
		authentication:     {"user.uid", "service.name"},
		networkActivity:    {"dst_endpoint"},
		httpActivity:       {"dst_endpoint", "http_request.url.path"},
		apiActivity:        {"actor", "api.operation", "src_endpoint"},
	}
	var types []int
	for line := range strings.Lines(story().export("ocsf")) {
		var event map[string]any
		must(0, json.Unmarshal([]byte(line), &event))
		number := func(name string) int { return int(event[name].(float64)) }
		class := number("class_uid")
		if number("category_uid") != class/1000 || number("type_uid") != class*100+number("activity_id") {
			t.Errorf("the uids disagree: %s", line)
		}
		types = append(types, number("type_uid"))
		for _, path := range append(required[class], "time", "severity_id", "metadata.version", "metadata.product.name") {
			var value any = event
			for name := range strings.SplitSeq(path, ".") {
				parent, _ := value.(map[string]any)
				value = parent[name]
			}
			if value == nil || value == "" {
				t.Errorf("%s is missing: %s", path, line)
			}
		}
	}
	slices.Sort(types)
	if got := fmt.Sprint(slices.Compact(types)); got != "[100103 100199 100701 100702 300201 400105 400206 400299 600301 600303 600399]" {
		t.Errorf("the types are %s", got)
	}
}

func TestOCSFTellsWhoSignedInAndOut(t *testing.T) {
	for kind, want := range map[string]string{"signin.succeeded": "300201 1", "signin.ended": "300202 1", "signin.refused": "300201 2"} {
		event := ocsfEvent(&Entry{Type: kind, KeyID: "key_1", Details: details("owner", "approver@corp.example", "address", "192.0.2.7")})
		got := fmt.Sprint(event["type_uid"], event["status_id"], event["user"], event["src_endpoint"])
		if got != want+" map[name:approver@corp.example uid:key_1] map[ip:192.0.2.7]" {
			t.Errorf("%s: got %s", kind, got)
		}
	}
}

func TestOCSFTellsATransferThatFailed(t *testing.T) {
	for outcome, status := range map[string]int{"done": 1, "broke_off": 2, "withheld": 2} {
		if event := ocsfEvent(&Entry{Type: "file.read", Details: details("outcome", outcome)}); event["status_id"] != status {
			t.Errorf("%s: got %v", outcome, event)
		}
	}
}
