package browser

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"
)

func (b box) within(area image.Rectangle) bool {
	return b.Width > 0 && b.Height > 0 && image.Rect(b.X, b.Y, b.X+b.Width, b.Y+b.Height).In(area)
}

func TestOCRReadsAScreenshot(t *testing.T) {
	t.Parallel()
	workspace := openWorkspace(t)
	shot := call(t, "browser.screenshot_url", object{"width": 600, "height": 300, "workspace": workspace, "output_path": "shot.png", "url": publish(`
		<style>body { font: 15px sans-serif } div { position: absolute; left: 100px; padding: 10px 20px }</style>
		<div style="top: 20px">Invoice total 12.50</div>
		<div style="top: 100px; background: #0066ff; color: white">Add to cart</div>
		<div style="top: 180px; background: #112233; color: #eeeeee">Shipping total 1250</div>`)})
	var photo bytes.Buffer
	check(t, jpeg.Encode(&photo, shot.picture(t), &jpeg.Options{Quality: 90}))

	got := call(t, "vision.ocr", object{"workspace": workspace, "path": "shot.png"})
	equal(t, "the reading", []any{got.Text, got.Width, got.Height, len(got.Words)}, []any{"Invoice total 12.50\nAdd to cart\nShipping total 1250", 600, 300, 9})
	if at := slices.IndexFunc(got.Words, func(word box) bool { return word.Text == "Add" }); at < 0 || !got.Words[at].within(image.Rect(117, 108, 150, 130)) {
		t.Errorf("words: %v", got.Words)
	}
	contains(t, call(t, "vision.ocr", with(file(photo.Bytes()), object{"layout": "document"})).Text, "Invoice total 12.50")

	found := call(t, "vision.find_text", with(file(photo.Bytes()), object{"text": "TOTAL: 1250"}))
	if found.Count != 1 || !found.Matches[0].within(image.Rect(175, 188, 260, 210)) {
		t.Errorf("matches: %v", found.Matches)
	}
	missed := call(t, "vision.find_text", with(file(shot.Media[0].Data), object{"text": "Add to card"}))
	equal(t, "a near miss", []any{missed.Count, missed.Similar[:min(1, len(missed.Similar))]}, []any{0, []string{"Add to cart"}})
}

func TestWhatIsNoImageGetsAnError(t *testing.T) {
	t.Parallel()
	var small bytes.Buffer
	check(t, png.Encode(&small, image.NewGray(image.Rect(0, 0, 400, 400))))
	// Its header claims 400 million pixels.
	bomb := bytes.Clone(small.Bytes())
	binary.BigEndian.PutUint64(bomb[16:], 20000<<32|20000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	refusals(t, "vision.ocr", map[string]refusal{
		"a list of files": {file("/inputs/arguments.json\n"), "invalid_arguments", "is not a PNG"},
		"cut short":       {file(small.Bytes()[:small.Len()/2]), "invalid_arguments", "is damaged"},
		"a bomb":          {file(bomb), "limit", "40,000,000 pixels"},
		"not base64":      {object{"base64": "a picture!"}, "invalid_arguments", "not base64"},
		"no image":        {object{}, "invalid_arguments", "/base64"},
		"no path":         {object{"workspace": "ws_1"}, "invalid_arguments", "/path"},
		"a URL":           {with(file(small.Bytes()), object{"url": "https://" + shop}), "invalid_arguments", "/url"},
	})
}

func TestATextIsClickedWhereOnlyPixelsShowIt(t *testing.T) {
	t.Parallel()
	page := object{"width": 500, "height": 300, "text": "buy now", "url": publish(`<body style="margin: 0"><div style="height: 320px"></div>
		<canvas id=board width=400 height=160></canvas><p id=out></p><script>
		const pen = board.getContext("2d");
		pen.font = "18px sans-serif";
		pen.fillText("Buy now", 40, 40);
		pen.fillText("Buy now", 240, 120);
		board.onclick = (event) => out.append(event.offsetX > 240 && event.offsetX < 310 && event.offsetY > 100 && event.offsetY < 125 ? "second" : "elsewhere");
		</script>`)}
	t.Run("the second", func(t *testing.T) {
		t.Parallel()
		got := call(t, "vision.click_text", with(page, object{"occurrence": 2}))
		equal(t, "the result", []any{got.approved, got.Clicked.Text, got.Text}, []any{true, "Buy now", "second"})
		got.picture(t)
	})
	refusals(t, "vision.click_text", map[string]refusal{"either": {page, "invalid_arguments", "at 2 places"}})
}
