package browser

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (a *answer) picture(t *testing.T) image.Image {
	t.Helper()
	if len(a.Media) != 1 || a.Media[0].MediaType != "image/png" {
		t.Fatalf("the result has %d media, and not one PNG", len(a.Media))
	}
	return decodePNG(t, a.Media[0].Data, a.Width, a.Height)
}

func decodePNG(t *testing.T, data []byte, width, height int) image.Image {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(data))
	check(t, err)
	equal(t, "the size that the result states", image.Pt(width, height), picture.Bounds().Size())
	return picture
}

func colorAt(picture image.Image, x, y int) string {
	r, g, b, _ := picture.At(x, y).RGBA()
	return fmt.Sprintf("%02x%02x%02x", r>>8, g>>8, b>>8)
}

func TestAScreenshotShowsThePageWhileASecondHostIsDenied(t *testing.T) {
	t.Parallel()
	url := publish(`<title>Three tiles</title>
		<style>body { margin: 0; background: #fafae0; font: 16px sans-serif } h1 { margin: 30px 40px }
		div { position: absolute; top: 100px; width: 160px; height: 120px; background-color: #808080 } p { margin-top: 130px }</style>
		<h1>Three tiles</h1>
		<div style="left: 40px; background-image: url(/fill/d02020)"><p>The page's own host</div>
		<div style="left: 240px; background-image: url(//` + cdn + `/fill/20a040)"><p>An allowed host</div>
		<div style="left: 440px; background-image: url(//` + tracker + `/fill/2040d0)"><p>A denied host, which would be blue</div>`)
	got := call(t, "browser.screenshot_url", object{"url": url, "width": 640, "height": 320})
	picture := got.picture(t)
	if *keep != "" {
		check(t, os.WriteFile(*keep, got.Media[0].Data, 0o644))
	}
	equal(t, "the page", []any{got.URL, got.Title, got.Status, got.Width, got.Height, got.approved}, []any{url, "Three tiles", 200, 640, 320, false})
	for left, want := range map[int]string{40: "d02020", 240: "20a040", 440: "808080"} {
		corners := []string{colorAt(picture, left-1, 100), colorAt(picture, left, 100), colorAt(picture, left+159, 219), colorAt(picture, left+160, 219)}
		equal(t, fmt.Sprint("the corners of the tile at ", left), corners, []string{"fafae0", want, want, "fafae0"})
	}

	// Chromium's own calls would show here.
	equal(t, "denials", got.Denials, []denial{{tracker, "GET", "/fill/2040d0"}})
	equal(t, "what reached the denied host", arrived(tracker), []string{})
	stack.Eventually(t, func() error {
		for _, entry := range stack.All(t, shared.Client.ListEntries(t.Context(), glovebox.EntryFilter{TaskID: got.TaskId, Type: "egress.denied"})) {
			if entry.Details["host"] == tracker && entry.Details["path"] == "/fill/2040d0" {
				return nil
			}
		}
		return errors.New("the audit log lacks the denial")
	})
}

func TestAScreenshotOfTheWholePageOrOneElement(t *testing.T) {
	t.Parallel()
	url := publish(`<body style="margin: 0; height: 2000px; background: #0000ff"><script>
		setTimeout(() => document.body.innerHTML = '<div id=late style="position: absolute; left: 30px; top: 1900px; width: 70px; height: 50px; background: #00ff00"></div>', 800)
		</script>`)
	t.Run("page", func(t *testing.T) {
		t.Parallel()
		picture := call(t, "browser.screenshot_url", object{"url": url, "full_page": true, "wait_for": "#late", "width": 400}).picture(t)
		equal(t, "size", picture.Bounds().Size(), image.Pt(400, 2000))
		equal(t, "colors", []string{colorAt(picture, 30, 1899), colorAt(picture, 30, 1900)}, []string{"0000ff", "00ff00"})
	})
	t.Run("element", func(t *testing.T) {
		t.Parallel()
		picture := call(t, "browser.screenshot_url", object{"url": url, "selector": "#late"}).picture(t)
		equal(t, "size", picture.Bounds().Size(), image.Pt(70, 50))
		equal(t, "colors", []string{colorAt(picture, 0, 0), colorAt(picture, 69, 49)}, []string{"00ff00", "00ff00"})
	})
}

func TestAHugeScreenshotIsCutAndBecomesAnArtifact(t *testing.T) {
	t.Parallel()
	got := call(t, "browser.screenshot_url", object{"full_page": true, "width": 200, "url": publish(`<body style="margin: 0; height: 900000px">
		<canvas id=noise width=200 height=6000></canvas><script>
		const pixels = new ImageData(200, 6000);
		for (let i = 0; i < pixels.data.length; i++) pixels.data[i] = i % 4 == 3 ? 255 : Math.random() * 256;
		noise.getContext("2d").putImageData(pixels, 0, 0);
		</script>`)})
	equal(t, "notes", got.Notes, []string{"the picture is cut from 200x900000 to 200x16384"})
	equal(t, "media", len(got.Media), 0)
	decodePNG(t, got.artifact(t), 200, 16384)
}
