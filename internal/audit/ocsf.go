package audit

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const ocsfVersion = "1.6.0"

// The uids of OCSF's classes. Each starts with that of its category.
const (
	fileSystemActivity = 1001
	processActivity    = 1007
	authentication     = 3002
	networkActivity    = 4001
	httpActivity       = 4002
	apiActivity        = 6003
)

// otherActivity stands, in every class, for what it has no activity of its own for.
const otherActivity = 99

var (
	// httpMethods are in the order of their activities, which start at 1.
	httpMethods = []string{"CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT", "TRACE", "PATCH"}
	// apiActivities gives Create, Update or Delete for what follows the dot in a type.
	apiActivities = map[string]int{
		"created": 1, "staged": 1, "requested": 1,
		"updated": 3, "stored": 3, "put": 3, "set": 3, "policy_changed": 3, "ceiling_changed": 3, "rego_changed": 3,
		"deleted": 4, "revoked": 4, "ended": 4,
	}
)

// object is a JSON object.
type object map[string]any

// pruned removes the empty strings.
func (o object) pruned() object {
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == "" })
	return o
}

// withNumber adds a detail that is a number.
func (o object) withNumber(name, detail string) object {
	if n, err := strconv.ParseInt(detail, 10, 64); err == nil {
		o[name] = n
	}
	return o
}

// refusal reports whether an entry tells of something that was not allowed.
func (e *Entry) refusal() bool {
	return strings.HasSuffix(e.Type, ".denied") || strings.HasSuffix(e.Type, ".refused")
}

// ocsfEvent returns an entry as an event of the Open Cybersecurity Schema Framework.
// All its details are under `unmapped`, so that none is lost where a class has no place for it.
func ocsfEvent(e *Entry) object {
	class, activity, event := ocsfClass(e)
	maps.Copy(event, object{
		"category_uid": class / 1000, "class_uid": class, "activity_id": activity, "type_uid": class*100 + activity,
		"time": e.Time.UnixMilli(), "severity_id": 1, "status_id": 1, "status_detail": e.Details["reason"],
		"metadata": object{
			"version": ocsfVersion, "product": object{"name": "Glovebox", "vendor_name": "Glovebox"},
			"uid": e.ID, "sequence": e.Number, "event_code": e.Type, "tenant_uid": e.Tenant,
			"correlation_uid": e.TaskID, "log_provider": e.Source,
		}.pruned(),
	})
	unmapped := object{"key_id": e.KeyID, "task_id": e.TaskID, "sandbox_id": e.SandboxID, "run_id": e.RunID}.pruned()
	if len(e.Details) > 0 {
		unmapped["details"] = e.Details
	}
	event["unmapped"] = unmapped
	if activity == otherActivity {
		event["activity_name"] = e.Type
	}
	if e.refusal() {
		event["severity_id"], event["status_id"] = 2, 2 // Low, and Failure.
	}
	if outcome := e.Details["outcome"]; class == fileSystemActivity && outcome != "" && outcome != "done" {
		event["status_id"], event["status_detail"] = 2, outcome
	}
	if outcome := e.Details["outcome"]; e.Type == "tool.finished" && outcome != "ok" && outcome != "replayed" {
		event["status_id"], event["status_detail"] = 2, outcome
	}
	if first, err := time.Parse(time.RFC3339, e.Details["first"]); err == nil {
		event["start_time"], event["end_time"] = first.UnixMilli(), e.Time.UnixMilli()
	}
	return event.withNumber("count", e.Details["count"]).pruned()
}

// ocsfClass chooses a class and an activity, and returns the attributes that belong to that class.
func ocsfClass(e *Entry) (class, activity int, event object) {
	actor := object{"app_name": e.Source}
	if e.KeyID != "" {
		actor["user"] = object{"uid": e.KeyID}
	}
	sandbox := object{"type_id": 6, "uid": e.SandboxID} // A virtual device.
	family, verb, _ := strings.Cut(e.Type, ".")
	switch {
	case e.Type == "run.started":
		process := object{"uid": e.RunID, "cmd_line": e.Details["command"]}.pruned()
		return processActivity, 1, object{"actor": actor, "device": sandbox, "process": process}
	case e.Type == "run.finished":
		event = object{"actor": actor, "device": sandbox, "process": object{"uid": e.RunID}}
		return processActivity, 2, event.withNumber("exit_code", e.Details["exit_code"])
	case family == "file":
		activity = cmp.Or(map[string]int{"read": 2, "written": 3}[verb], otherActivity)
		return fileSystemActivity, activity, object{"actor": actor, "device": sandbox, "file": ocsfFile(e.Details)}
	case family == "egress":
		return ocsfEgress(e)
	case e.Type == "signin.refused", e.Type == "signin.succeeded", e.Type == "signin.ended":
		user := object{"uid": cmp.Or(e.KeyID, "unknown"), "name": e.Details["owner"]}.pruned()
		return authentication, cmp.Or(map[string]int{"ended": 2}[verb], 1), object{"user": user, "service": object{"name": "Glovebox"}, "src_endpoint": ocsfCaller(e)}
	}
	event = object{"actor": actor, "api": object{"operation": cmp.Or(e.Details["procedure"], e.Type)}, "src_endpoint": ocsfCaller(e)}
	return apiActivity, cmp.Or(apiActivities[verb], otherActivity), event
}

func ocsfFile(details map[string]string) object {
	file := object{"type_id": 0, "name": path.Base(details["path"]), "path": details["path"]}
	if sum := details["sha256"]; sum != "" {
		file["hashes"] = []object{{"algorithm_id": 3, "value": sum}}
	}
	return file.withNumber("size", details["bytes"]).pruned()
}

func ocsfEgress(e *Entry) (class, activity int, event object) {
	event = object{"src_endpoint": object{"uid": e.SandboxID}}
	if host := e.Details["host"]; host != "" {
		target := object{"hostname": host}
		if address, err := netip.ParseAddr(host); err == nil {
			target = object{"ip": address.String()}
		}
		event["dst_endpoint"] = target.withNumber("port", e.Details["port"])
	}
	method := e.Details["method"]
	switch {
	case method == "" && e.refusal():
		return networkActivity, 5, event // Refuse.
	case method == "":
		return networkActivity, 1, event // Open.
	}
	request := object{}
	if path := e.Details["path"]; path != "" {
		request["url"] = object{"path": path}
	}
	if activity = slices.Index(httpMethods, method) + 1; activity > 0 {
		request["http_method"] = method
	}
	event["http_request"] = request
	return httpActivity, cmp.Or(activity, otherActivity), event
}

// ocsfCaller is the client's address where that is known, and else the service that reported the entry.
func ocsfCaller(e *Entry) object {
	if from, err := netip.ParseAddrPort(e.Details["address"]); err == nil {
		return object{"ip": from.Addr().String(), "port": from.Port()}
	}
	if from, err := netip.ParseAddr(e.Details["address"]); err == nil {
		return object{"ip": from.String()}
	}
	return object{"svc_name": e.Source}
}
