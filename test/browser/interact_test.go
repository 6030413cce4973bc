package browser

import (
	"net/url"
	"strings"
	"testing"
)

func click(selector string) object { return object{"action": "click", "selector": selector} }

func TestStepsFillAndSendAFormOnceApproved(t *testing.T) {
	t.Parallel()
	thanks := publish(`<title>Thanks</title><body style="background: #00ff00"><script>setTimeout(() => document.body.append("Order received"), 600)</script>`)
	form := publish(`<form method=post action="` + thanks + `">
		<input name=who value=nobody><input name=note value=stale><input type=date name=day>
		<select name=tea><option value=s>Sencha<option value=m>Matcha</select>
		<div style="height: 3000px"></div><input type=checkbox name=gift onclick="return event.isTrusted"><button>Order</button></form>`)
	// As source, this would end a string and a call.
	const who = `Zoë "); alert('x') // ${1} \`
	got := call(t, "browser.interact", object{"url": form, "steps": []object{
		{"action": "type", "selector": "[name=who]", "text": who},
		{"action": "type", "selector": "[name=note]", "text": ""},
		{"action": "type", "selector": "[name=day]", "text": "2031-02-03"},
		{"action": "select", "selector": "select", "value": "Matcha"},
		click("[name=gift]"),
		{"action": "press", "selector": "[name=who]", "key": "Enter"},
		{"action": "wait", "text": "received"},
	}})
	equal(t, "the result", []any{got.approved, got.URL, got.Text, got.Notes, got.Denials}, []any{true, thanks, "Order received", []string{}, []denial{}})
	equal(t, "the screenshot's color", colorAt(got.picture(t), 600, 400), "00ff00")
	target := strings.TrimPrefix(thanks, "https://")
	equal(t, "what arrived", arrived(target), []string{"POST " + target + " who=" + url.QueryEscape(who) + "&note=&day=2031-02-03&tea=m&gift=on"})
}

func TestDialogsDownloadsAndNewTabsDoNotStopTheSteps(t *testing.T) {
	t.Parallel()
	popup := publish(`<button id=close onclick="alert('Bye'); opener.out.append(' and back'); window.close()">Close</button>`)
	got := call(t, "browser.interact", object{"screenshot": false, "url": publish(`<p id=out></p>
		<input type=button id=ask onclick="out.append(confirm('Sure?'))"><input type=file id=upload style="width: 30px">
		<a id=save href=/download style="display: block; height: 20px"></a><input type=button id=pop onclick="window.open('` + popup + `')">`),
		"steps": []object{click("#ask"), click("#upload"), click("#save"), click("#pop"), click("#close")}})
	equal(t, "text", got.Text, "false and back")
	equal(t, "notes", got.Notes, []string{
		"confirm dialog dismissed: Sure?", "a file chooser was dismissed", "a download was refused: prices.csv", "the page opened a new tab", "alert dialog accepted: Bye",
	})
	equal(t, "media", len(got.Media), 0)
}

func TestAFailedStepIsNamed(t *testing.T) {
	t.Parallel()
	page := publish(`<button id=pay onclick="fetch('/paid')">Pay</button><button id=show onclick="veil.hidden = false">Show</button>
		<div id=veil hidden style="position: fixed; inset: 0"></div>`)
	steps := func(steps ...object) object { return object{"url": page, "steps": steps} }
	t.Cleanup(func() { equal(t, "payments", arrived("/paid"), []string{}) })
	refusals(t, "browser.interact", map[string]refusal{
		"covered":          {with(steps(click("#show"), click("#pay")), impatient()), "not_found", `step 2 (click): "#pay" is covered by <div id="veil">`},
		"script":           {steps(click("#pay"), click(`"); fetch("/paid"); ("`)), "invalid_arguments", "is not a CSS selector"},
		"missing a member": {steps(click("#pay"), object{"action": "type", "selector": "#pay"}), "invalid_arguments", "/steps/1/text"},
		"a stray member":   {steps(with(click("#pay"), object{"text": "Pay"})), "invalid_arguments", "/steps/0/text"},
	})
}
