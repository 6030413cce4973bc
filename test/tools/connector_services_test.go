package tools

import (
	"maps"
	"net/http"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func gitHubPacks(s *service) {
	const (
		repository = "api.github.com/repos/shop/site.js/"
		issue      = `{"id": 1001, "number": 7, "html_url": "https://github.example/7", "title": "Broken", "state": "open", "state_reason": null, "body": null,
			"user": null, "labels": [{"name": "bug"}], "assignees": [{"login": "kim"}], "milestone": null, "comments": 1}`
		comment = `{"id": 5, "html_url": "https://github.example/7#5", "user": {"login": "kim"}, "body": "Seen."}`
		pull    = `{"number": 8, "title": "Mend", "draft": true, "head": {"ref": "mend", "sha": "abc"}, "base": {"ref": "main"}, "merged_at": null, "mergeable": null}`
	)
	s.store("github", "api.github.com", "write")
	for _, c := range []struct {
		pack                     string
		arguments                given
		method, path, rest, body string
		output                   string
	}{
		{
			"list_issues", given{"labels": []string{"bug", "help wanted"}}, "GET", "issues", "?state=open&labels=bug%2Chelp%20wanted&per_page=30&page=1 Bearer SECRET", "[" + issue + "]",
			`{"issues":[{"assignees":["kim"],"comments":1,"labels":["bug"],"number":7,"state":"open","title":"Broken","url":"https://github.example/7"}],"next_page":"https://github.example/?page=2"}`,
		},
		{"get_issue", given{"number": 7}, "GET", "issues/7", " Bearer SECRET", issue, `"body":null,"comments":1`},
		{"create_issue", given{"title": "Broken", "labels": []string{"bug"}}, "POST", "issues", ` Bearer SECRET {"labels":["bug"],"title":"Broken"}`, issue, `"number":7`},
		{"update_issue", given{"number": 7, "state": "closed", "milestone": nil}, "PATCH", "issues/7", ` Bearer SECRET {"milestone":null,"state":"closed"}`, issue, `"number":7`},
		{"list_comments", given{"number": 7}, "GET", "issues/7/comments", "?per_page=30&page=1 Bearer SECRET", "[" + comment + "]", `"comments":[{"author":"kim","body":"Seen.","id":5`},
		{"create_comment", given{"number": 7, "body": "Seen."}, "POST", "issues/7/comments", ` Bearer SECRET {"body":"Seen."}`, comment, `{"id":5,"url":"https://github.example/7#5"}`},
		{"list_pull_requests", given{"head": "kim:mend"}, "GET", "pulls", "?state=open&head=kim%3Amend&per_page=30&page=1 Bearer SECRET", "[" + pull + "]", `"pull_requests":[{"base":"main","draft":true,"head":"mend"`},
		{"get_pull_request", given{"number": 8}, "GET", "pulls/8", " Bearer SECRET", pull, `"head_sha":"abc","mergeable":null`},
		{"create_pull_request", given{"title": "Mend", "head": "mend", "base": "main"}, "POST", "pulls", ` Bearer SECRET {"base":"main","head":"mend","title":"Mend"}`, pull, `"number":8`},
	} {
		stack.ApprovePack(s.t, s.admin.Tools, "github."+c.pack, nil)
		s.answer(c.method+" "+repository+c.path, 200, c.body, "Link", `<https://github.example/?page=9>; rel="last", <https://github.example/?page=2>; rel="next"`)
		maps.Copy(c.arguments, given{"owner": "shop", "repo": "site.js"})
		call := s.approved
		if c.method == http.MethodGet {
			call = s.call
		}
		stack.Contains(s.t, call("github."+c.pack, c.arguments).ok().OutputJson, c.output)
		s.received(c.method + " " + repository + c.path + c.rest)
	}
	s.call("github.get_issue", given{"owner": "shop", "repo": "..", "number": 7}).refuses("/repo")
	s.call("github.get_issue", given{"owner": "shop/site.js", "repo": "a", "number": 7}).refuses("/owner")
	s.call("github.update_issue", given{"owner": "shop", "repo": "a", "number": 7}).refuses("")
	s.received()
	s.answer("/repos/shop/a/issues", 422, `{"message": "Validation Failed", "errors": [{"field": "assignee"}]}`)
	s.call("github.list_issues", given{"owner": "shop", "repo": "a"}).fails("invalid_arguments", `Validation Failed: [{"field":"assignee"}]`)
}

func slackMessage(s *service) {
	s.store("slack", "slack.com", "write")
	stack.ApprovePack(s.t, s.admin.Tools, "slack.message", nil)
	replies := make(chan string, 1)
	s.mux.HandleFunc("POST /api/chat.postMessage", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case reply := <-replies:
			_, _ = w.Write([]byte(reply))
		default:
		}
	})
	message := given{"channel": "#deploys", "text": "Done"}
	replies <- `{"ok": false, "error": "missing_scope", "needed": "chat:write"}`
	s.approved("slack.message", message).fails("denied", "missing_scope: chat:write")
	// Nothing was posted, so the same message can be sent again.
	replies <- `{"ok": true, "channel": "C1", "ts": "1700000000.000100", "message": {}}`
	s.approved("slack.message", message).has("channel", "C1", "ts", "1700000000.000100")
	const sent = `POST slack.com/api/chat.postMessage Bearer SECRET {"channel":"#deploys","text":"Done","unfurl_links":false,"unfurl_media":false}`
	s.received(sent, sent)

	replies <- `{"ok": false, "error": "channel_not_found"}`
	s.approved("slack.message", given{"channel": "C2", "text": "Done"}).fails("not_found", "channel_not_found")
}
