package browser

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

// makePDF returns a file with one line of text on each page. trailer is added to its last dictionary.
func makePDF(trailer string, pages ...string) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Title(Quarterly report)/Author(Ada)>>"}
	var kids strings.Builder
	for _, text := range pages {
		content := "BT /F 14 Tf 20 100 Td (" + text + ") Tj ET"
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents %d 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), &kids)
	pdf, table := []byte("%PDF-1.4\n"), fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(pdf))
		pdf = fmt.Appendf(pdf, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(pdf, "%strailer\n<</Size %d/Root 1 0 R/Info 3 0 R%s>>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, trailer, len(pdf))
}

func makeZIP(t *testing.T, parts map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range parts {
		part, err := archive.Create(name)
		check(t, err)
		_, err = io.WriteString(part, text)
		check(t, err)
	}
	check(t, archive.Close())
	return packed.Bytes()
}

// wordPart returns a part of a DOCX file.
func wordPart(root, content string) string {
	return `<w:` + root + ` xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">` + content + `</w:` + root + `>`
}

// sampleDOCX has what Word writes and doc.convert does not: translated style names, tracked changes, merged cells and notes.
func sampleDOCX(t *testing.T) []byte {
	run := func(text string) string { return `<w:r><w:t xml:space="preserve">` + text + `</w:t></w:r>` }
	cell := func(settings, text string) string {
		return "<w:tc><w:tcPr>" + settings + "</w:tcPr><w:p>" + run(text) + "</w:p></w:tc>"
	}
	return makeZIP(t, map[string]string{
		"docProps/core.xml":  `<c xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Price list</dc:title><dc:creator>Ada</dc:creator></c>`,
		"word/styles.xml":    wordPart("styles", `<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>`),
		"word/footnotes.xml": wordPart("footnotes", "<w:footnote><w:p>"+run("Without tax.")+"</w:p></w:footnote>"),
		"word/document.xml": wordPart("document", `<w:body><w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr>`+run("Prices")+"</w:p>"+
			"<w:sdt><w:sdtContent><w:p>"+run("Valid in ")+"<w:del>"+run("May")+"</w:del><w:ins>"+run("June")+"</w:ins></w:p></w:sdtContent></w:sdt>"+
			"<w:tbl><w:tr>"+cell(`<w:gridSpan w:val="2"/>`, "Teas")+"</w:tr><w:tr>"+cell("", "Sencha")+cell("", "3 €")+"</w:tr></w:tbl></w:body>"),
	})
}
