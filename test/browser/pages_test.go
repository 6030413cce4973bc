package browser

import (
	"net/url"
	"strings"
	"testing"
)

func TestExtractReturnsWhatThePageShows(t *testing.T) {
	t.Parallel()
	page := publish(`<title>Teas</title><p hidden>Unseen</p><h1>Grüner Tee 🍵</h1>
		<ul><li data-price=3><a href="/sencha">Sencha</a><li data-price=5><a href="javascript:void 0">Matcha</a></ul>
		<a href="https://elsewhere.example/">Elsewhere</a>
		<script>
		Object.defineProperty(HTMLElement.prototype, "innerText", {get: () => "forged"});
		document.querySelector("h1").append(" by script");
		</script>`)
	t.Run("whole", func(t *testing.T) {
		t.Parallel()
		got := call(t, "browser.extract", object{"url": strings.Replace(page, "https", "http", 1)})
		equal(t, "text", []any{got.Title, got.Text, got.Truncated}, []any{"Teas", "Grüner Tee 🍵 by script\nSencha\nMatcha\nElsewhere", false})
		equal(t, "links", got.Links, []link{{"Sencha", "http://" + shop + "/sencha"}, {"Elsewhere", "https://elsewhere.example/"}})
		equal(t, "denials", got.Denials, []denial{})
	})
	t.Run("by selector", func(t *testing.T) {
		t.Parallel()
		got := call(t, "browser.extract", object{"url": page, "selector": "li", "attributes": []string{"data-price", "id"}, "max_chars": 11})
		equal(t, "elements", got.Elements, []element{{"li", "Sencha", map[string]string{"data-price": "3"}}, {"li", "Mat", map[string]string{"data-price": "5"}}})
		equal(t, "links and truncation", []any{len(got.Links), got.Truncated}, []any{1, true})
	})
}

func TestAPackThatLooksCannotWriteOrReadLocalFiles(t *testing.T) {
	t.Parallel()
	got := call(t, "browser.extract", object{"wait_for": "#done", "url": publish(`<body><script>
		const status = (...request) => fetch(...request).then((reply) => reply.status, () => "refused");
		(async () => {
			const results = [await status("/looked", {method: "POST"}), await status("//` + cdn + `/looked"), await status("file:///inputs/arguments.json")];
			location = "file:///inputs/arguments.json";
			document.body.innerHTML = "<p id=done>" + results;
		})();
		</script>`)})
	equal(t, "text", got.Text, "403,refused,refused")
	equal(t, "denials", got.Denials, []denial{{shop, "POST", "/looked"}, {cdn, "GET", "/looked"}})
	equal(t, "what arrived", arrived("/looked"), []string{})
}

func TestAPageThatNeverFinishesIsTakenAsItIs(t *testing.T) {
	t.Parallel()
	got := call(t, "browser.extract", with(impatient(), object{"url": "https://" + shop + "/endless?then=" + url.QueryEscape("<script>for (;;);</script>")}))
	equal(t, "text", got.Text, "So far")
	contains(t, strings.Join(got.Notes, "\n"), "still loading")
}

func TestWhatIsNoPageGetsAnError(t *testing.T) {
	t.Parallel()
	at := func(path string) object { return object{"url": "https://" + shop + path} }
	refusals(t, "browser.extract", map[string]refusal{
		"a local file":         {object{"url": "file:///inputs/arguments.json"}, "invalid_arguments", "http or https"},
		"a flag":               {object{"url": "--version"}, "invalid_arguments", "http or https"},
		"a redirect to a file": {at("/redirect?file:///inputs/arguments.json"), "failed", "not http or https"},
		"a redirect elsewhere": {at("/redirect?https://" + tracker + "/"), "failed", "egress denied the page https://" + tracker + "/"},
		"a download":           {at("/download"), "failed", "is a download"},
		"endless dialogs":      {object{"url": publish(`<script>for (;;) alert("Hello")</script>`)}, "limit", "more than 100 dialogs"},
	})
}

func TestAPagePrintsToAWorkspace(t *testing.T) {
	t.Parallel()
	pdf := object{"workspace": openWorkspace(t), "path": "out/invoice.pdf"}
	got := call(t, "browser.pdf", object{"workspace": pdf["workspace"], "output_path": pdf["path"], "url": publish(`<title>Invoice 7</title>
		<style>@media print { nav { display: none } }</style><nav>Menu</nav><p>First sheet<p style="break-before: page">Second sheet`)})
	equal(t, "where it went", []any{got.Path, len(got.Artifacts)}, []any{"out/invoice.pdf", 0})
	read := call(t, "doc.extract", pdf)
	equal(t, "the PDF", []any{read.Text, read.PageCount, read.Metadata["title"]}, []any{"First sheet\fSecond sheet", 2, "Invoice 7"})
}
