package browser

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
)

func TestAPDFIsReadByPageAndByOffset(t *testing.T) {
	t.Parallel()
	pdf := file(makePDF("", "Sales rose.", "Costs fell.", "All is well."))
	got := call(t, "doc.extract", pdf)
	equal(t, "the whole", []any{got.Format, got.Text, got.PageCount, len(got.Pages), got.Truncated}, []any{"pdf", "Sales rose.\fCosts fell.\fAll is well.", 3, 3, false})
	equal(t, "metadata", got.Metadata, map[string]string{"title": "Quarterly report", "author": "Ada"})
	got = call(t, "doc.extract", with(pdf, object{"first_page": 2, "offset": 12, "max_chars": 6}))
	equal(t, "a part", []any{got.Text, got.TotalChars, got.Truncated}, []any{"All is", 24, true})
	equal(t, "its pages", got.Pages, []struct{ Number, Offset, Chars int }{{3, 12, 12}})
}

func TestADOCXFileIsRead(t *testing.T) {
	t.Parallel()
	got := call(t, "doc.extract", file(sampleDOCX(t)))
	equal(t, "text", got.Text, "Prices\n\nValid in June\n\nTeas\t\nSencha\t3 €\n\nWithout tax.")
	equal(t, "tables", got.Tables, [][][]string{{{"Teas", ""}, {"Sencha", "3 €"}}})
	equal(t, "metadata", got.Metadata, map[string]string{"title": "Price list", "author": "Ada"})
}

func TestLooseHTMLIsRead(t *testing.T) {
	t.Parallel()
	got := call(t, "doc.extract", file("<html lang=fr><meta charset=iso-8859-1><title>Th\xe9 &amp; caf\xe9</title><style>p {}</style><script>let a = '<p>'</script>"+
		"<p>One\n  <b>two</b> three<p hidden>Unseen<ol><li>First<li>Second<ul><li>Inner</ul></ol>"+
		"<table><tr><th>Tea<th>Price<tr><td>Sencha<td>3<table><tr><td>euros</table></table>End"))
	equal(t, "text", got.Text, "One two three\n\n1. First\n2. Second\n  - Inner\n\nTea\tPrice\nSencha\t3 euros\n\nEnd")
	equal(t, "tables", got.Tables, [][][]string{{{"Tea", "Price"}, {"Sencha", "3 euros"}}})
	equal(t, "metadata", got.Metadata, map[string]string{"title": "Thé & café", "language": "fr"})
}

func TestABadDocumentGetsAClearError(t *testing.T) {
	t.Parallel()
	docx := func(xml string) object { return file(makeZIP(t, map[string]string{"word/document.xml": xml})) }
	key := strings.Repeat("ab", 32)
	// Its directory understates the size, which a reader must not rely on.
	lying := makeZIP(t, map[string]string{"word/document.xml": wordPart("document", strings.Repeat(" ", 1<<20))})
	copy(lying[bytes.LastIndex(lying, []byte("PK\x01\x02"))+24:], "\x10\x00\x00\x00")
	const ole = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	refusals(t, "doc.extract", map[string]refusal{
		"a damaged PDF":     {file(makePDF("", "Text")[:40]), "invalid_arguments", "the PDF is damaged"},
		"an encrypted PDF":  {file(makePDF("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+key+">/U<"+key+">>>", "Text")), "invalid_arguments", "needs a password"},
		"too many pages":    {file(makePDF("", make([]string, 2001)...)), "limit", "has 2001 pages"},
		"no such page":      {with(file(makePDF("", "Text")), object{"first_page": 2}), "invalid_arguments", "the PDF has 1"},
		"another format":    {with(file(makePDF("", "Text")), object{"format": "html"}), "invalid_arguments", "looks like pdf"},
		"a damaged DOCX":    {file(sampleDOCX(t)[:300]), "invalid_arguments", "the DOCX file is damaged"},
		"an encrypted DOCX": {file(ole + strings.Join(strings.Split("EncryptedPackage", ""), "\x00") + "\x00"), "invalid_arguments", "needs a password"},
		"another archive":   {file(makeZIP(t, map[string]string{"a.txt": "Text"})), "invalid_arguments", "not a DOCX file"},
		"a ZIP bomb":        {docx(strings.Repeat(" ", 40<<20)), "limit", "expands to more than 32 MiB"},
		"a lying archive":   {file(lying), "invalid_arguments", "the DOCX file is damaged"},
		"entities":          {docx(`<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><d>&b;</d>`), "invalid_arguments", "XML entities"},
		"deep XML":          {docx(strings.Repeat("<a>", 5000)), "limit", "nested more than"},
		"deep HTML":         {file(strings.Repeat("<div>", 5000)), "limit", "nested more than"},
		"a sparse table":    {file("<table><tr>" + strings.Repeat("<td colspan=99>", 100) + strings.Repeat("<tr><td>", 100)), "limit", "elements or cells"},
		"a program":         {file("\x7fELF\x02\x01\x01\x00\x00"), "invalid_arguments", "is not PDF, DOCX"},
		"two files":         {with(file("Text"), object{"path": "a.txt"}), "invalid_arguments", "/base64"},
	})
}

// report has each thing that a conversion keeps, and text that looks like markup.
const report = "# Report\n\nSome **bold**, *slanted* and `a<b` text, with a [link](https://shop.example/?a=1&b=2), 2\\*3 and \\<b>.\n\n" +
	"1\\. No list\n\n1. First\n    - Inner\n2. Second\n\n> Quoted\n\n| Tea | Price |\n| --- | --- |\n| Sencha \\| loose | 3 € |\n\n```\nif a:\n\tb()\n```\n"

func TestMarkdownSurvivesDOCXAndHTML(t *testing.T) {
	t.Parallel()
	in := object{"workspace": openWorkspace(t)}
	call(t, "fs.write", with(in, object{"path": "report.md", "content": report}))
	for _, step := range [][3]string{{"report.md", "docx", "report.docx"}, {"report.docx", "html", "report.html"}, {"report.html", "markdown", "back.md"}} {
		call(t, "doc.convert", with(in, object{"path": step[0], "to": step[1], "output_path": step[2]}))
	}
	equal(t, "what came back", call(t, "fs.read", with(in, object{"path": "back.md"})).Content, report)
}

func TestADOCXFilePrintsAndThePDFBecomesText(t *testing.T) {
	t.Parallel()
	pdf := call(t, "doc.convert", with(file(sampleDOCX(t)), object{"to": "pdf"})).artifact(t)
	got := call(t, "doc.convert", with(file(pdf), object{"to": "text"}))
	equal(t, "the source and the artifact", []string{got.From, string(got.artifact(t))}, []string{"pdf", got.Text})
	contains(t, got.Text, "Prices", "Valid in June", "Sencha", "€", "Without tax.")
}

func TestPrintingRunsNoScriptAndOpensNothing(t *testing.T) {
	t.Parallel()
	got := call(t, "doc.convert", with(file(`<meta http-equiv=refresh content="0; url=https://`+shop+`/printed"><p>Only this</p>
		<script>document.write("A script ran")</script><img src="https://`+shop+`/printed"><iframe src="file:///inputs/arguments.json"></iframe>`), object{"to": "pdf"}))
	equal(t, "the PDF", call(t, "doc.extract", file(got.artifact(t))).Text, "Only this")
	equal(t, "what arrived", arrived("/printed"), []string{})
}

func TestAConversionDropsLinksToScripts(t *testing.T) {
	t.Parallel()
	got := call(t, "doc.convert", with(file(`<a href=" JavaScript:go()">One</a> <a href="file:///a">two</a> <a href="b (1).html">three</a>`), object{"to": "markdown"}))
	equal(t, "the Markdown", got.Text, "One two [three](b%20%281%29.html)\n")
}

func TestAScanIsReadByOCR(t *testing.T) {
	t.Parallel()
	picture := base64.StdEncoding.EncodeToString(call(t, "browser.screenshot_url", object{"width": 500, "height": 200, "url": publish("<h1>Signed and sealed</h1>")}).Media[0].Data)
	scan := file(call(t, "doc.convert", with(file(`<img src="data:image/png;base64,`+picture+`">`), object{"to": "pdf"})).artifact(t))
	equal(t, "with OCR", call(t, "doc.extract", with(scan, object{"ocr": true})).Text, "Signed and sealed")
	refusals(t, "doc.convert", map[string]refusal{
		"without it":    {with(scan, object{"to": "text"}), "failed", "set `ocr`"},
		"to what it is": {with(scan, object{"to": "pdf"}), "invalid_arguments", "pdf already"},
	})
}
